// The reviewer's edits: how they are saved, how they stand to applied corrections, and the export.
//
// A revision is a row's tags, or null for a withdrawal. An edit holds the `revisions` that the
// reviewer knew of and then their own, the `reference` hash that they saw, the page's
// `revisionsHash` when it was `exported`, and the exported edit that came `before` it.
const PREFIX = `noisyfs:${data.benchmarkId}:${data.condition}:`;
const FIRST_RELEASE_KEY = /^noisyfs:([0-9a-f]{16}):([0-9a-f]{24})$/;
const DISCARDED = { revisions: [] }; // hides an edit that the first release's page saved
const ALL_SLOTS = new Set(data.slots.flatMap(([, slots]) => slots).sort());
const rowsByKey = new Map(data.rows.map((row) => [row.key, row]));

const edits = new Map(); // by row key
const states = new Map(); // of those edits, so that a key press does not work them all out again
let storageFailed = false;

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const appliedTo = (key) => data.revisions[key] ?? [];
const slotsIn = (tags) => tags.filter((tag) => tag !== "O").map((tag) => tag.slice(2));
const isRevision = (tags) => tags === null || (Array.isArray(tags) && tags.every((tag) => typeof tag === "string"));

function withStorage(action) {
  try {
    action(localStorage);
  } catch {
    storageFailed = true;
  }
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function takeUp(key, edit) {
  if (!Array.isArray(edit?.revisions) || !edit.revisions.every(isRevision)) return;
  edits.set(key, edit);
  states.set(key, stateFor(key, edit));
}

// noisyfs 0.1.0 saved bare tags under a hash of the corpus, which any rebuild changed. They are
// read under any hash but another condition's, and left where they are.
function loadFirstRelease(storage) {
  const own = data.firstReleaseStorage[data.condition];
  const known = Object.values(data.firstReleaseStorage);
  for (const name of Object.keys(storage).sort()) {
    const [, hash, key] = FIRST_RELEASE_KEY.exec(name) ?? [];
    const tags = key && parsed(storage.getItem(name));
    const mayBeOwn = !known.includes(hash) && rowsByKey.has(key) && !edits.has(key);
    if (tags && (hash === own || mayBeOwn)) takeUp(key, { revisions: [tags] });
  }
}

function loadEdit(name, text) {
  if (name?.startsWith(PREFIX)) takeUp(name.slice(PREFIX.length), parsed(text));
}

function loadEdits() {
  withStorage((storage) => {
    loadFirstRelease(storage);
    for (const name of Object.keys(storage)) loadEdit(name, storage.getItem(name));
  });
}

// Each row has a key of its own, so two tabs cannot overwrite each other's work.
function saveEdit(key, edit) {
  takeUp(key, edit);
  withStorage((storage) => storage.setItem(PREFIX + key, JSON.stringify(edit)));
}

// The rule of `correction_log.standing`, where "settled" is applied or superseded.
function standing(applied, revisions) {
  let shared = 0;
  while (shared < applied.length && shared < revisions.length - 1 && same(applied[shared], revisions[shared])) shared++;
  const unseen = applied.slice(shared);
  if (!unseen.length) return "new";
  return unseen.some((tags) => same(tags, revisions.at(-1))) ? "settled" : "clash";
}

function fits(edit, row) {
  const tags = edit.revisions.at(-1);
  if (!row || !tags) return Boolean(row);
  const hasSameReference = (edit.reference ?? row.reference_hash) === row.reference_hash;
  return hasSameReference && tags.length === row.tokens.length && slotsIn(tags).every((slot) => ALL_SLOTS.has(slot));
}

// "new", "clash", "unmatched" where its row is gone or has changed, or "settled", as for no edit.
function stateFor(key, edit) {
  if (!edit.revisions.length) return "settled";
  const state = standing(appliedTo(key), edit.revisions);
  return state === "settled" || fits(edit, rowsByKey.get(key)) ? state : "unmatched";
}

const stateOf = (key) => states.get(key) ?? "settled";
const keysThatAre = (state) => [...edits.keys()].filter((key) => stateOf(key) === state);
const newEdit = (row) => (stateOf(row.key) === "new" ? edits.get(row.key) : undefined);
const clashes = (row) => stateOf(row.key) === "clash";
const isStale = (row) => row.is_stale && !newEdit(row);

// The tags that review has given a row, or null.
function correctionOf(row) {
  if (isStale(row)) return null;
  return (newEdit(row)?.revisions ?? appliedTo(row.key)).at(-1) ?? null;
}

function setCorrection(row, tags) {
  const old = newEdit(row);
  // An exported edit may have been applied by now, so the next one builds on it.
  const earlier = old ? old.revisions.slice(0, old.exported ? undefined : -1) : appliedTo(row.key);
  const before = old?.exported ? { ...old, before: undefined } : old?.before;
  saveEdit(row.key, { revisions: [...earlier, tags], reference: row.reference_hash, before });
}

// "discard" for work that has not left this browser, "withdraw" for work that has, or "".
function undoKind(row) {
  if (clashes(row) || (newEdit(row) && !newEdit(row).exported)) return "discard";
  return correctionOf(row) || isStale(row) ? "withdraw" : "";
}

function undo(row) {
  const kind = undoKind(row);
  if (kind === "discard") saveEdit(row.key, newEdit(row)?.before ?? DISCARDED);
  if (kind === "withdraw") setCorrection(row, null);
}

// An exported edit counts as unexported again once other corrections were applied without it.
const unexportedKeys = () => keysThatAre("new").filter((key) => edits.get(key).exported !== data.revisionsHash);

function exportLine(key) {
  const { id, tokens, projected, reference_hash } = rowsByKey.get(key);
  const { revisions } = edits.get(key);
  const origin = { benchmark: data.benchmark, benchmark_id: data.benchmarkId, condition: data.condition };
  const change = revisions.at(-1) ? { tags: revisions.at(-1) } : { tags: projected, withdrawn: true };
  return `${JSON.stringify({ ...origin, id, tokens, ...change, earlier: revisions.slice(0, -1), reference_hash })}\n`;
}

function exportEdits(keys) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(keys.map(exportLine)));
  link.download = `corrections-${data.condition}.jsonl`;
  link.click();
  for (const key of keys) saveEdit(key, { ...edits.get(key), exported: data.revisionsHash });
}
