// The reviewer's edits: how they merge with the applied ones, how they are undone, and the export.
//
// A revision is a row's tags, or null for a withdrawal. An edit holds the `revisions` that the
// reviewer knew of and then their own, and the hash of the `reference` that they saw. One of this
// page also holds its `row` as said and heard, the page's `editsHash` when it was `exported`, and
// the edit from `before` it, which an undo brings back.
const DISCARDED = { revisions: [] }; // hides any edit that the page would otherwise take over
const ALL_SLOTS = new Set(data.slots.flatMap(([, slots]) => slots).sort());
const rowsByKey = new Map(data.rows.map((row) => [row.key, row]));

const edits = new Map(); // this page's, by row key
const pending = new Set(); // the keys of those that the benchmark lacks
const holding = new Map(); // by row key: its merged edits, less those whose slots have changed
let othersEdits = []; // as [key, edit], from other pages in this browser

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const appliedTo = (key) => data.edits[key] ?? [];
const tagsOfEdit = (edit) => edit.revisions.at(-1);
const slotsIn = (tags) => tags.filter((tag) => tag !== "O").map((tag) => tag.slice(2));
const isRevision = (tags) => tags === null || (Array.isArray(tags) && tags.every((tag) => typeof tag === "string"));
const isEdit = (edit) => Array.isArray(edit?.revisions) && edit.revisions.every(isRevision);
const asSaidAndHeard = ({ id, reference, tokens }) => ({ id, reference, tokens });

// The rule of `benchmark/edits.py`.
function replaces(newer, older) {
  let found = 0;
  for (const tags of newer.revisions) found += same(tags, older.revisions[found]);
  return newer.revisions.length > older.revisions.length && found === older.revisions.length;
}

const isSameEdit = (a, b) => same([a.revisions, a.reference], [b.revisions, b.reference]);
const isAmong = (edit, others) => others.some((other) => isSameEdit(other, edit) || replaces(other, edit));

// Merged edits, with one more.
function mergedWith(others, edit) {
  if (!edit?.revisions.length || isAmong(edit, others)) return others;
  return [...others.filter((other) => !replaces(edit, other)), edit];
}

function fits(edit, row) {
  const tags = tagsOfEdit(edit);
  if (!row || !tags) return Boolean(row);
  return edit.reference === row.reference_hash && tags.length === row.tokens.length && slotsIn(tags).every((slot) => ALL_SLOTS.has(slot));
}

function merge(key) {
  const known = mergedWith(appliedTo(key), edits.get(key));
  pending[known.includes(edits.get(key)) ? "add" : "delete"](key);
  holding.set(key, known.filter((edit) => fits(edit, rowsByKey.get(key))));
}

function takeUp(key, edit) {
  if (!isEdit(edit)) return;
  edits.set(key, edit);
  merge(key);
}

function saveEdit(key, edit) {
  const row = rowsByKey.get(key);
  const isComplete = edit.row || !edit.revisions.length; // an earlier release saved less
  takeUp(key, isComplete ? edit : { reference: row.reference_hash, ...edit, row: asSaidAndHeard(row) });
  saveItem(key, edits.get(key));
}

function loadEdits() {
  Object.keys(data.edits).forEach(merge);
  const { own, inherited, others } = readStorage();
  for (const [key, edit] of own) takeUp(key, edit);
  for (const [key, edit] of inherited) if (isEdit(edit) && !edits.has(key)) saveEdit(key, edit);
  othersEdits = others.filter(([key, edit]) => rowsByKey.has(key) && isEdit(edit) && edit.revisions.length && !edit.exported);
}

// Unexported edits of these rows in another page's store, where this page has nothing newer.
function editsOnOffer() {
  const isDecided = (key) => pending.has(key) || same(edits.get(key), DISCARDED);
  return new Map(othersEdits.filter(([key, edit]) => !isDecided(key) && !isAmong(edit, appliedTo(key))));
}

const editsOf = (row) => holding.get(row.key) ?? [];
const newEdit = (row) => (pending.has(row.key) ? editsOf(row).find((edit) => edit === edits.get(row.key)) : undefined);
const clashes = (row) => editsOf(row).some((edit) => !same(tagsOfEdit(edit), tagsOfEdit(editsOf(row)[0])));
const isStale = (row) => !editsOf(row).length && appliedTo(row.key).some(tagsOfEdit);
const unmatchedKeys = () => [...pending].filter((key) => !fits(edits.get(key), rowsByKey.get(key)));

// In a clash, the edit that is not shown: the reviewer's own, if it is one of them.
function rivalOf(row) {
  const own = edits.get(row.key);
  const isRival = (edit) => !same(tagsOfEdit(edit), tagsOfEdit(editsOf(row)[0]));
  return editsOf(row).find((edit) => own && isSameEdit(edit, own)) ?? editsOf(row).find(isRival);
}

// The tags that review has given a row, or null.
function correctionOf(row) {
  const hidden = clashes(row) ? tagsOfEdit(rivalOf(row)) : undefined;
  return editsOf(row).map(tagsOfEdit).find((tags) => !same(tags, hidden)) ?? null;
}

// A draft has not left this browser and is in no clash, so the next change may take its place.
const isDraft = (row) => Boolean(newEdit(row)) && !newEdit(row).exported && !clashes(row);

function setCorrection(row, tags) {
  const old = edits.get(row.key);
  const basis = isDraft(row) ? { ...old, revisions: old.revisions.slice(0, -1) } : old;
  const known = mergedWith(appliedTo(row.key), basis).flatMap((edit) => edit.revisions);
  const before = isDraft(row) ? old.before : old?.exported ? { ...old, before: undefined } : old;
  saveEdit(row.key, { revisions: [...known, tags], reference: row.reference_hash, before });
}

// "settle" a clash for the edit that is shown, "discard" a draft, "withdraw" other work, or "".
function undoKind(row) {
  if (clashes(row)) return "settle";
  if (isDraft(row)) return "discard";
  return correctionOf(row) || isStale(row) ? "withdraw" : "";
}

function undo(row) {
  const kind = undoKind(row);
  if (kind === "settle") setCorrection(row, correctionOf(row));
  if (kind === "discard") saveEdit(row.key, newEdit(row).before ?? DISCARDED);
  if (kind === "withdraw") setCorrection(row, null);
}

// An exported edit counts as unexported again once other corrections were applied without it.
const unexportedKeys = () => [...pending].filter((key) => edits.get(key).exported !== data.editsHash);

function exportLine(key) {
  const { revisions, reference, row } = edits.get(key);
  const benchmark = data.benchmark ?? PATH.split("/").at(-2);
  const origin = { benchmark, benchmark_id: data.benchmarkId, condition: data.condition };
  const current = rowsByKey.get(key);
  const change = revisions.at(-1) ? { tags: revisions.at(-1) } : { tags: current?.projected, withdrawn: true };
  const heard = current ? asSaidAndHeard(current) : row;
  return `${JSON.stringify({ ...origin, ...heard, ...change, earlier: revisions.slice(0, -1), reference_hash: reference })}\n`;
}

function exportEdits(keys) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(keys.map(exportLine)));
  link.download = `corrections-${data.condition}.jsonl`;
  link.click();
  for (const key of keys) saveEdit(key, { ...edits.get(key), exported: data.editsHash });
}
