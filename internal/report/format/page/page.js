const filters = document.getElementById("filters");
const search = filters.querySelector("[type=search]");

function applyFilters() {
  const outcomes = new Set([...filters.querySelectorAll(":checked")].map((box) => box.value));
  const words = search.value.toLowerCase().split(" ");
  let shown = 0;
  for (const file of document.querySelectorAll(".file")) {
    const shownBefore = shown;
    for (const finding of file.querySelectorAll(".finding")) {
      const text = finding.dataset.words.toLowerCase();
      finding.hidden = !outcomes.has(finding.dataset.outcome) || !words.every((word) => text.includes(word));
      shown += finding.hidden ? 0 : 1;
    }
    file.hidden = shown === shownBefore;
  }
  for (const mark of document.querySelectorAll("mark")) {
    mark.classList.toggle("off", !outcomes.has(mark.classList[0]));
  }
  filters.querySelector("output").value = shown + " shown";
}

filters.addEventListener("input", applyFilters);
filters.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("table a")) {
  link.addEventListener("click", () => {
    const file = document.querySelector(link.hash);
    file.hidden = false;
    file.open = true;
  });
}
applyFilters();
