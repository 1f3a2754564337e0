// Answers the review page's keys and buttons.
function goTo(index) {
  position = clamp(index, shown.length);
  const row = currentRow();
  const list = byId("list");
  const top = position * ITEM_HEIGHT;
  byId("items").style.height = `${shown.length * ITEM_HEIGHT}px`;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ITEM_HEIGHT - list.clientHeight));
  // Start on the first word that differs.
  anchor = cursor = row ? clamp(row.stretches.find(([kind]) => kind !== "same")?.[3] ?? 0, row.tokens.length) : 0;
  const audio = byId("audio");
  audio.pause();
  audio.hidden = !data.audio[row?.key];
  if (!audio.hidden) audio.src = data.audio[row.key];
  drawLabels();
  draw();
}

function goToUndecided() {
  if (!data.rows.some(isUndecided)) return;
  if (!shown.some(isUndecided)) {
    [byId("search").value, byId("filter").value, shown] = ["", "all", data.rows];
  }
  const next = shown.findIndex((row, index) => index > position && isUndecided(row));
  goTo(next < 0 ? shown.findIndex(isUndecided) : next);
}

function select(index, extend) {
  cursor = clamp(index, currentRow().tokens.length);
  if (!extend) anchor = cursor;
  drawEditor();
}

function applyLabel(label) {
  const row = currentRow();
  if (label === undefined) return;
  byId("slot").blur();
  if (!row.tokens.length) return;
  const [first, last] = selection();
  const tags = [...tagsOf(row)];
  tags.fill(label === null ? "O" : `I-${label}`, first, last + 1);
  // The new slot, and what is left of one that it cut, must each open with B-.
  for (const index of [first, last + 1]) {
    if (tags[index]?.startsWith("I-")) tags[index] = `B-${tags[index].slice(2)}`;
  }
  setCorrection(row, tags);
  draw();
}

function accept() {
  const row = currentRow();
  if (!isDone(row)) setCorrection(row, tagsOf(row));
  goTo(position + 1);
}

function reset() {
  undo(currentRow());
  draw();
}

function useRival() {
  const row = currentRow();
  if (clashes(row)) setCorrection(row, tagsOfEdit(rivalOf(row)));
  draw();
}

function takeOffer() {
  for (const [key, edit] of editsOnOffer()) saveEdit(key, edit);
  draw();
}

function download(keys) {
  if (keys.length) exportEdits(keys);
  const outcome = keys.length ? `Exported ${counted(keys.length, "edit", "edits")}.` : "There are no new edits to export.";
  const advice = " Apply every file that you exported. If one is lost, Shift+E exports all unapplied edits again.";
  message = outcome + (pending.size ? advice : "");
  draw();
}

function applyFilter() {
  const tests = { all: () => true, flagged: (row) => row.flags.length, open: (row) => !isDone(row), done: isDone, undecided: isUndecided };
  const wanted = byId("search").value.toLowerCase();
  const matches = (row) => `${row.id} ${row.intent} ${row.reference} ${row.text}`.toLowerCase().includes(wanted);
  shown = data.rows.filter(tests[byId("filter").value]).filter(matches);
  goTo(0);
}

function nextFilter() {
  const filter = byId("filter");
  filter.selectedIndex = (filter.selectedIndex + 1) % filter.length;
  applyFilter();
}

function choose(index) {
  choice = index;
  drawLabels();
}

const rightwards = () => (directionOf(currentRow()) === "rtl" ? -1 : 1);
const leave = () => document.activeElement?.blur();
const PAGE_KEYS = {
  "/": () => byId("search").focus(),
  f: nextFilter,
  c: goToUndecided,
  t: takeOffer,
  e: (event) => download(event.shiftKey ? [...pending] : unexportedKeys()),
  Escape: leave,
};
const ROW_KEYS = {
  ArrowDown: () => goTo(position + 1),
  j: () => goTo(position + 1),
  ArrowUp: () => goTo(position - 1),
  k: () => goTo(position - 1),
  ArrowLeft: (event) => select(cursor - rightwards(), event.shiftKey),
  ArrowRight: (event) => select(cursor + rightwards(), event.shiftKey),
  Home: (event) => select(0, event.shiftKey),
  End: (event) => select(Infinity, event.shiftKey),
  0: () => applyLabel(null),
  Backspace: () => applyLabel(null),
  s: () => byId("slot").focus(),
  Enter: accept,
  u: reset,
  m: useRival,
  p: () => byId("audio").hidden || byId("audio").play().catch(() => {}), // a change of row aborts it
};
for (let digit = 1; digit <= NUMBERED; digit++) ROW_KEYS[digit] = () => applyLabel(likelyLabels(currentRow())[digit - 1]);
const FIELD_KEYS = { Enter: leave, Escape: leave };
const SLOT_KEYS = {
  ArrowDown: () => choose(choice + 1),
  ArrowUp: () => choose(choice - 1),
  Enter: () => applyLabel(matchingLabels(currentRow())[choice]),
  Escape: leave,
};

function keysFor(target) {
  if (isTypingSlot()) return SLOT_KEYS;
  if (target.matches("input, select")) return FIELD_KEYS;
  const keys = { ...PAGE_KEYS, ...(currentRow() && ROW_KEYS) };
  if (target.matches("button")) delete keys.Enter;
  return keys;
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const keys = keysFor(event.target);
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key; // Caps Lock may be on
  if (!Object.hasOwn(keys, key)) return;
  event.preventDefault();
  keys[key](event);
});
// A click on a slot redraws the editor, so the rest of a double click would land on something else.
let isAfterSlotClick = false;
for (const name of ["mousedown", "click"]) {
  const ignoreRepeats = (event) => {
    if (event.detail > 1 && isAfterSlotClick) {
      event.preventDefault();
      event.stopPropagation();
    } else if (name === "click") {
      isAfterSlotClick = Boolean(event.target.closest("#labels button"));
    }
  };
  document.addEventListener(name, ignoreRepeats, { capture: true });
}
// The mouse leaves no focus on a button, so that Enter still accepts the row afterwards.
document.addEventListener("mousedown", (event) => {
  if (!event.target.closest("button")) return;
  event.preventDefault();
  if (!event.target.closest("#labels") || !isTypingSlot()) leave();
});
// A player that has the focus keeps the keys to itself.
for (const name of ["focus", "play", "pause", "seeked", "volumechange"]) {
  byId("audio").addEventListener(name, () => byId("audio").blur());
}
byId("slot").onfocus = byId("slot").oninput = () => choose(0);
byId("slot").onblur = () => {
  byId("slot").value = "";
  choose(0);
};
byId("list").onscroll = window.onresize = drawList;
byId("search").oninput = applyFilter;
byId("filter").onchange = () => {
  leave();
  applyFilter();
};
byId("accept").onclick = accept;
byId("reset").onclick = reset;
byId("mine").onclick = useRival;
byId("take").onclick = takeOffer;
byId("export").onclick = () => download(unexportedKeys());
byId("export-all").onclick = () => download([...pending]);
window.onstorage = (event) => {
  if (event.key?.startsWith(STORE)) takeUp(event.key.slice(STORE.length), parsed(event.newValue));
  draw();
};
window.onbeforeunload = (event) => {
  if (storageFailed && unexportedKeys().length) event.preventDefault();
};

loadEdits();
goTo(data.rows.findIndex((row) => !isDone(row)));
