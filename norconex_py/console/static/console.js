// Every page works without this. It keeps the parts marked data-live up to date, and asks before a deletion.
"use strict";

const { poll, every, atOnce } = document.body.dataset;
let pressing = false;

function replace(part, fresh) {
  const selection = getSelection();
  const inUse = (pressing && part.matches(":hover")) || (!selection.isCollapsed && selection.containsNode(part, true));
  if (inUse || part.innerHTML === fresh.innerHTML) return;
  const focused = part.contains(document.activeElement) ? document.activeElement : null;
  part.replaceChildren(...fresh.childNodes);
  if (focused) {
    const same = (each) => each.id === focused.id && each.getAttribute("href") === focused.getAttribute("href");
    [...part.querySelectorAll("a, button")].find(same)?.focus({ preventScroll: true });
  }
}

async function refresh() {
  if (!document.hidden) {
    let answered = false;
    try {
      const response = await fetch(poll, { headers: { "X-Poll": "1" } });
      if (response.status === 401) return location.assign("/login");
      answered = response.ok;
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      for (const part of document.querySelectorAll("[data-live]")) {
        const fresh = page.getElementById(part.id);
        if (fresh) replace(part, fresh);
      }
    } catch {
      answered = false;
    }
    document.getElementById("offline").hidden = answered;
  }
  setTimeout(refresh, every * 1000);
}

if (poll) setTimeout(refresh, atOnce === undefined ? every * 1000 : 0);

// A button that is replaced while it is pressed loses its click.
addEventListener("pointerdown", () => (pressing = true));
for (const name of ["pointerup", "pointercancel", "contextmenu"]) addEventListener(name, () => (pressing = false));

addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

addEventListener("keydown", (event) => {
  const search = document.getElementById("explain");
  if (event.key === "/" && search && !event.target.matches("input") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});
