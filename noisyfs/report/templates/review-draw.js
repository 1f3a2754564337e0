// Draws the review page.
const byId = (id) => document.getElementById(id);
const ITEM_HEIGHT = 56;
const HUES = [215, 150, 285, 25, 185, 330, 85, 250, 55];
const NUMBERED = 9; // slots that have a digit key
const slotsByIntent = new Map(data.slots);

let shown = data.rows;
let position = 0;
let anchor = 0; // the selection runs from here to the cursor
let cursor = 0;
let choice = 0; // among the slots that match what is being typed
let message = ""; // lasts until the next change

const currentRow = () => shown[position];
const tagsOf = (row) => correctionOf(row) ?? row.projected;
const isUndecided = (row) => clashes(row) || isStale(row);
const isDone = (row) => Boolean(correctionOf(row)) && !clashes(row);
const isTypingSlot = () => document.activeElement === byId("slot");
const clamp = (value, length) => Math.max(0, Math.min(value, length - 1));
const selection = () => [Math.min(anchor, cursor), Math.max(anchor, cursor)];
const counted = (count, one, many) => `${count} ${count === 1 ? one : many}`;

// By most of the letters, since a row in Arabic may well open with a name in Latin ones.
function directionOf(row) {
  const count = (letters) => row.reference.match(letters)?.length ?? 0;
  return 2 * count(/[\p{Script=Arabic}\p{Script=Hebrew}]/gu) > count(/\p{L}/gu) ? "rtl" : "ltr";
}

function element(name, className, ...children) {
  const node = document.createElement(name);
  node.className = className;
  node.append(...children); // strings become text nodes, never markup
  return node;
}

// The reference's own slots come first, since they are nearly always the ones wanted.
const likelyLabels = (row) => [...new Set([...slotsIn(row.reference_tags), ...slotsByIntent.get(row.intent)])];
const labelsOf = (row) => [...new Set([...likelyLabels(row), ...ALL_SLOTS])];

// The slots that hold each word typed, with an exact match first.
function matchingLabels(row) {
  const typed = byId("slot").value.trim().toLowerCase();
  const found = labelsOf(row).filter((label) => typed.split(/\s+/).every((word) => label.toLowerCase().includes(word)));
  return found.sort((a, b) => (b.toLowerCase() === typed) - (a.toLowerCase() === typed));
}

function paint(node, index) {
  const hue = HUES[index % HUES.length];
  node.style.setProperty("--colour", `light-dark(hsl(${hue} 70% 36%), hsl(${hue} 70% 70%))`);
}

function tokenNode(word, tag, labels) {
  const caption = element("small", "", tag.startsWith("B-") ? tag.slice(2) : "");
  const node = element("span", tag === "O" ? "token" : "token slot", caption, word);
  if (tag !== "O") paint(node, labels.indexOf(tag.slice(2)));
  return node;
}

function heardNode(row, index, labels) {
  const node = tokenNode(row.tokens[index], tagsOf(row)[index], labels);
  const [first, last] = selection();
  node.classList.toggle("selected", first <= index && index <= last);
  node.classList.toggle("cursor", index === cursor);
  node.onmousedown = (event) => select(index, event.shiftKey);
  node.onmouseenter = (event) => event.buttons === 1 && index !== cursor && select(index, true);
  return node;
}

// As in "fly to [oslo](city)".
function markedText(row, tags) {
  const closing = (tag, n) => (tag === "O" || tags[n + 1]?.startsWith("I-") ? "" : `](${tag.slice(2)})`);
  return tags.map((tag, n) => (tag.startsWith("B-") ? "[" : "") + row.tokens[n] + closing(tag, n)).join(" ");
}

function decisionText(row) {
  if (clashes(row)) {
    const tags = tagsOfEdit(rivalOf(row));
    const other = tags ? `“${markedText(row, tags)}”` : "a withdrawal";
    const whose = edits.has(row.key) && isSameEdit(rivalOf(row), edits.get(row.key)) ? "Yours" : "The other";
    return `Clash: reviewers disagree on this row. One edit is shown below. ${whose} is ${other}. Press m for that, or Enter for the one shown.`;
  }
  if (!isStale(row)) return "";
  const stale = markedText(row, appliedTo(row.key).map(tagsOfEdit).find(Boolean));
  return `Stale: the slots have changed since this row was corrected to “${stale}”. Review it again, or press u to withdraw that.`;
}

function statusText(row) {
  const edit = newEdit(row);
  const place = !edit ? "applied" : edit.exported === data.editsHash ? "exported" : "not exported";
  if (isDone(row)) return `✓ reviewed, ${place}`;
  return edit ? `withdrawn, ${place}` : "";
}

function drawLabels() {
  const row = currentRow();
  if (!row) return;
  const labels = labelsOf(row);
  const offered = isTypingSlot() ? matchingLabels(row) : [...likelyLabels(row).slice(0, NUMBERED), null];
  choice = clamp(choice, offered.length);
  const buttons = offered.map((label, index) => {
    const key = isTypingSlot() ? "" : element("kbd", "", label === null ? "0" : `${index + 1}`);
    const button = element("button", isTypingSlot() && index === choice ? "chosen" : "", key, ` ${label ?? "no slot"}`);
    if (label !== null) paint(button, labels.indexOf(label));
    if (isTypingSlot()) button.tabIndex = -1;
    button.onclick = () => applyLabel(label);
    return button;
  });
  byId("labels").replaceChildren(...(buttons.length ? buttons : ["No slot has that name."]));
  buttons[isTypingSlot() ? choice : 0]?.scrollIntoView({ block: "nearest" });
}

function drawEditor() {
  const row = currentRow();
  byId("current").hidden = !row;
  byId("nothing").hidden = Boolean(row);
  if (!row) return;
  const labels = labelsOf(row);
  byId("facts").replaceChildren(
    element("strong", "", row.intent),
    ...row.flags.map((flag) => element("span", "chip misheard", flag.replace("_", " "))),
    element("span", "soft", `row ${position + 1} of ${shown.length}, id ${row.id}`),
    element("span", "done", statusText(row)),
  );
  byId("said").textContent = row.reference;
  byId("heard").textContent = row.text || "(nothing)";
  byId("said").dir = byId("heard").dir = directionOf(row);
  byId("decision").textContent = decisionText(row);
  byId("decision").hidden = !isUndecided(row);
  byId("mine").hidden = !clashes(row);
  byId("reset").textContent = { withdraw: "Withdraw the correction", settle: "Keep the edit shown" }[undoKind(row)] ?? "Undo this row";
  const stretches = row.stretches.map(([kind, start, end, first, last]) => {
    const said = row.reference_tokens.slice(start, end).map((word, n) => tokenNode(word, row.reference_tags[start + n], labels));
    const heard = row.tokens.slice(first, last).map((_, n) => heardNode(row, first + n, labels));
    return element("div", `stretch ${kind}`, element("div", "reference", ...said), element("div", "heard", ...heard));
  });
  byId("aligned").dir = directionOf(row);
  byId("aligned").replaceChildren(...stretches);
  document.querySelector(".cursor")?.scrollIntoView({ block: "nearest" });
}

// Only the rows in view exist, so the list is as quick with 10,000 rows as with 10.
function drawList() {
  const list = byId("list");
  const first = Math.floor(list.scrollTop / ITEM_HEIGHT);
  const visible = shown.slice(first, first + Math.ceil(list.clientHeight / ITEM_HEIGHT) + 1);
  const items = visible.map((row, offset) => {
    const mark = isUndecided(row) ? element("span", "chip misheard", clashes(row) ? "clash" : "stale") : "";
    const item = element(
      "div",
      first + offset === position ? "item current" : "item",
      element("div", "", mark, element("span", "done", isDone(row) ? "✓ " : ""), row.text || "(nothing heard)"),
      element("div", "soft", [row.intent, ...row.flags].join(" · ")),
    );
    item.firstChild.dir = directionOf(row);
    item.style.top = `${(first + offset) * ITEM_HEIGHT}px`;
    item.onclick = () => goTo(first + offset);
    return item;
  });
  byId("items").replaceChildren(...items);
}

function drawHeader() {
  const [unexported, unapplied] = [unexportedKeys().length, pending.size];
  byId("progress").textContent = `${data.rows.filter(isDone).length} of ${data.rows.length} reviewed`;
  byId("export").textContent = `Export ${counted(unexported, "new edit", "new edits")}`;
  byId("export-all").textContent = `Export all ${unapplied}`;
  byId("export-all").hidden = unapplied === unexported;
  const [clashing, unmatched, onOffer] = [data.rows.filter(clashes).length, unmatchedKeys().length, editsOnOffer().size];
  byId("take").textContent = `Take in ${counted(onOffer, "edit", "edits")}`;
  byId("take").hidden = !onOffer;
  const stale = data.rows.filter(isStale).length;
  const notices = [
    storageFailed && "This browser refuses to store your work. Export it before you close the page.",
    clashing && `${counted(clashing, "edit clashes", "edits clash")} with another reviewer's. Press c to go there.`,
    stale && `${counted(stale, "applied correction is", "applied corrections are")} stale. Press c to go there.`,
    unmatched && `${counted(unmatched, "saved edit no longer matches", "saved edits no longer match")} a row. Such edits are kept and exported, in case a rebuild brings their rows back.`,
    onOffer && `Another page in this browser has ${counted(onOffer, "unexported edit", "unexported edits")} of these rows. Press t to copy that work here.`,
    message,
  ];
  message = "";
  byId("notices").replaceChildren(...notices.filter(Boolean).map((text) => element("p", "", text)));
}

function draw() {
  drawHeader();
  drawList();
  drawEditor();
}
