// Where the reviewer's work is saved.
//
// A store belongs to one benchmark, one condition and one place of the page, so a copy of the page
// never writes to the original's. Each row has an item of its own, so two tabs lose nothing either.
const storeName = (id, place) => `noisyfs-review:${id}:${data.condition}:${place}:`;
// `report.review.place_hash` does the same.
const placeHash = (path) => [...path].reduce((hash, letter) => (hash * 131 + letter.codePointAt(0)) % (2 ** 45 - 55), 0);
const PATH = decodeURIComponent(location.pathname);
const STORE = storeName(data.benchmarkId, placeHash(PATH)); // the item of this name holds its last use
const ITEM_NAME = /^(noisyfs-review:[^:]+:([^:]+):\d+:)([0-9a-f]*)$/;

let storageFailed = false;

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

function saveItem(key, item) {
  withStorage((storage) => {
    storage.setItem(STORE + key, JSON.stringify(item));
    storage.setItem(STORE, Date.now());
  });
}

// Each store of this condition in the browser, by name, with its items by row key.
function allStores(storage) {
  const stores = new Map();
  for (const name of Object.keys(storage)) {
    const [, store, condition, key] = ITEM_NAME.exec(name) ?? [];
    if (condition !== data.condition) continue;
    if (!stores.has(store)) stores.set(store, new Map());
    if (key) stores.get(store).set(key, parsed(storage.getItem(name)));
  }
  return stores;
}

// A page cannot tell a move from a copy, so in a new place it starts from its benchmark's last work.
function storeToStartFrom(storage, stores) {
  const beforeItsOwnId = storeName(data.copyOf, placeHash(PATH));
  if (stores.has(beforeItsOwnId)) return beforeItsOwnId;
  if (placeHash(PATH) === data.firstPlace) return undefined;
  const own = [...stores.keys()].filter((name) => name.startsWith(`noisyfs-review:${data.benchmarkId}:`));
  return own.sort((a, b) => storage.getItem(b) - storage.getItem(a))[0];
}

// What the pages of noisyfs 0.1 and 0.2 saved for these rows, by row key. It is left where it is.
function earlierItems(storage) {
  const rows = new Map(data.rows.map((row) => [row.former_key, row]));
  const ownHash = data.firstReleaseStorage[data.condition];
  const isOthers = (hash) => hash !== ownHash && Object.values(data.firstReleaseStorage).includes(hash);
  const found = [];
  for (const name of Object.keys(storage).sort()) {
    const [, hash, condition, key] = /^noisyfs:([0-9a-f]{16}):(?:([^:]+):)?([0-9a-f]{24})$/.exec(name) ?? [];
    const [row, saved] = [rows.get(key), key && parsed(storage.getItem(name))];
    if (!row || !saved) continue;
    if (condition === data.condition && [data.benchmarkId, data.copyOf].includes(hash)) {
      found.push([2 + (hash === data.benchmarkId), row.key, saved]);
    } else if (!condition && !isOthers(hash)) {
      // 0.1 saved bare tags under a hash of the corpus, which any rebuild changed.
      found.push([Number(hash === ownHash), row.key, { revisions: [saved] }]);
    }
  }
  return new Map(found.sort(([a], [b]) => a - b).map(([, key, item]) => [key, item]));
}

// The page's `own` items, those that it is to take over (`inherited`), and other pages' (`others`).
function readStorage() {
  const found = { own: new Map(), inherited: new Map(), others: [] };
  withStorage((storage) => {
    const stores = allStores(storage);
    const start = stores.has(STORE) ? undefined : storeToStartFrom(storage, stores);
    found.own = stores.get(STORE) ?? found.own;
    found.inherited = new Map([...earlierItems(storage), ...(stores.get(start) ?? [])]);
    found.others = [...stores].flatMap(([name, items]) => (name === STORE ? [] : [...items]));
    if (!stores.has(STORE)) storage.setItem(STORE, 0);
  });
  return found;
}
