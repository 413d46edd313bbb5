// Search only. Without this script the page lists everything.
(() => {
  const STEP = 15;
  const byId = (id) => document.getElementById(id);
  if (!byId("filters")) return;
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  // Korean attaches particles to the word: 초고를 must find 초고는.
  const stem = (word) => word.replace(/^(.{2,}?)(?:에서|으로|[은는이가을를의에로와과도])$/u, "$1");
  const shelves = [...document.querySelectorAll("[name=shelf]")];
  const items = [...document.querySelectorAll(".item")].map((node) => ({
    node,
    text: fold(node.textContent),
    ...node.dataset,
  }));
  let shown = STEP;

  function filter() {
    const words = fold(byId("query").value).split(/\s+/).filter(Boolean).map(stem);
    const profile = byId("profile").value;
    const chosen = shelves.find((shelf) => shelf.checked).value;
    const found = Object.fromEntries(shelves.map((shelf) => [shelf.value, 0]));
    for (const item of items) {
      const matches = (!profile || item.profile === profile) && words.every((w) => item.text.includes(w));
      if (matches) found[item.shelf] += 1;
      const isListed = matches && item.shelf === chosen;
      item.node.hidden = !(isListed && (found[chosen] <= shown || `#${item.node.id}` === location.hash));
    }
    for (const shelf of shelves) shelf.parentNode.querySelector("output").value = found[shelf.value];
    byId("nothing").hidden = found[chosen] > 0;
    byId("more").hidden = found[chosen] <= shown;
  }

  function follow() {
    const item = items.find(({ node }) => `#${node.id}` === location.hash);
    if (item) {
      byId("query").value = byId("profile").value = "";
      shelves.find((shelf) => shelf.value === item.shelf).checked = item.node.open = true;
    }
    filter();
    item?.node.scrollIntoView({ block: "center" });
  }

  byId("filters").hidden = false;
  for (const event of ["input", "change"]) {
    byId("filters").addEventListener(event, () => {
      shown = STEP;
      filter();
    });
  }
  byId("more").addEventListener("click", () => {
    shown *= 3;
    filter();
  });
  addEventListener("hashchange", follow);
  follow();
})();
