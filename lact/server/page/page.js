// Names reach the page only as text nodes, so markup in them is never read as markup.
const $ = (id) => document.getElementById(id);
const query = $("query");
const FIRST = 50, MOST = 1000;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

async function call(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), "Content-Type": "application/json" };
  const reply = await fetch(path, { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body) })
    .catch(() => { throw new Error("The server cannot be reached."); });
  $("unlock").hidden = reply.status !== 401;
  if (reply.status === 401) throw new Error(token ? "That is not the server's token." : "");
  const content = await reply.json().catch(() => ({ detail: `The server answered ${reply.status}.` }));
  if (!reply.ok) throw new Error(content.detail);
  return content;
}

function showError(message) {
  $("error").textContent = message;
  $("error").hidden = !message;
}

// Asking

let latest = 0;

async function ask(top = FIRST) {
  const text = query.value, turn = ++latest;
  if (!text.trim()) return;
  closeNames();
  const address = `#${new URLSearchParams({ q: text })}`;
  if (location.hash !== address) history.pushState(null, "", address);
  $("result").ariaBusy = "true";
  try {
    const result = await call("api/ask", { query: text, top, predicted: top / 5, explain: true });
    if (turn !== latest) return;
    showError(result.problem ? `The language model's answer is incomplete: ${result.problem.replace("_", " ")}.` : "");
    showResult(result, top);
  } catch (error) {
    if (turn !== latest) return;
    showError(error.message);
    $("result").hidden = true;
  }
  $("result").ariaBusy = "false";
}

function showResult({ answers, total, known, steps }, top) {
  const shown = answers.length < total ? `; showing ${answers.length}` : "";
  $("count").textContent = total ? `${known.toLocaleString()} known, ${total - known} predicted${shown}` : "none";
  $("answers").replaceChildren(...answers.map(answerRow));
  $("more").hidden = answers.length >= total || answers.length < top || top >= MOST;
  $("more").onclick = () => ask(Math.min(top * 4, MOST));
  $("tree").replaceChildren(...(steps.length ? [branch(steps, steps.length - 1)] : []));
  $("how").hidden = !steps.length;
  $("why").hidden = !answers.length;
  $("result").hidden = false;
  $("answers").querySelector("button")?.click();
}

function answerRow(answer) {
  const button = element("button", "",
    element("bdi", "", answer.label),
    element("span", `status ${answer.status}`, answer.status + (answer.rests_on_absence ? "*" : "")),
    element("span", "score", answer.score.toFixed(2)));
  button.title = answer.id;
  button.onclick = () => {
    for (const other of $("answers").querySelectorAll("button")) other.ariaPressed = String(other === button);
    showProof(answer);
  };
  return element("li", "", button);
}

function showProof(answer) {
  $("proved").textContent = `of ${answer.label}${answer.id === answer.label ? "" : ` (${answer.id})`}`;
  $("proof").replaceChildren(...answer.proof.map(proofRow));
  const bare = answer.status === "known" ? "The query itself names it." : "The language model named it.";
  $("caveat").textContent = answer.rests_on_absence
    ? "* It rests on a fact being absent, which may be merely missing."
    : answer.proof.length ? "" : bare;
}

function proofRow(step) {
  const name = (thing) => element("bdi", "", thing.label);
  const code = (text) => element("span", "relation", text);
  const fact = step.head
    ? [name(step.head), code(`\u2014${step.relation_label}\u2192`), name(step.tail)]
    : step.attribute
      ? [name(step.entity), step.holds ? " meets" : " fails", code(step.query), ` with ${step.text}`]
      : [name(step.entity), " is not in", code(step.query)];
  const status = step.status === "known" ? "known" : `${step.status} ${step.probability.toFixed(2)}`;
  return element("li", "", element("span", `status ${step.status}`, status), element("span", "", ...fact));
}

function branch(steps, operand) {
  if (typeof operand !== "number") return element("li", "", element("bdi", "node entity", operand.label));
  const { operation, text, operands } = steps[operand];
  const node = element("span", /project|compare/.test(operation) ? "node project" : "node",
    element("span", "faint", `${operand + 1}`), text);
  const below = operands.map((each) => branch(steps, each));
  return element("li", "", node, ...(below.length ? [element("ul", "", ...below)] : []));
}

// Name completion

let offers = [], chosen = 0, offering = 0;

// The name that the caret ends: an open string is an entity, and a bare word may be either kind.
function typedName() {
  const before = query.value.slice(0, query.selectionStart);
  const sparql = /^\s*(#|(select|prefix|base)\s)/i.test(before);
  const last = [...before.matchAll(/"(?:[^"\\]|\\.)*("?)|<[^\s<>]*>?|[?$]?[\p{L}\p{N}_:./-]+/gu)].at(-1);
  if (!last || last.index + last[0].length < before.length) return null;
  if (!sparql && (last[0][0] === "<" || /[<>=]\s*$/.test(before.slice(0, last.index)))) return null;
  if (last[0][0] === '"') return last[1] ? null : { start: last.index, text: last[0].slice(1), quoted: true, sparql };
  if (sparql) return /^[:<][^>]*$/.test(last[0]) ? { start: last.index, text: last[0].slice(1), sparql } : null;
  return /^(and|or|not|select|prefix)$/i.test(last[0]) ? null : { start: last.index, text: last[0] };
}

async function offerNames() {
  const typed = typedName(), turn = ++offering;
  if (!typed) return closeNames();
  const options = new URLSearchParams({ text: typed.text.slice(0, 200), top: 8, ...(typed.quoted && { kind: "entity" }) });
  const names = await call(`api/names?${options}`).catch(() => []);
  if (turn !== offering) return;
  offers = names.map((name) => () => insertName(name, typed));
  $("names").replaceChildren(...names.map((name, place) => {
    const aside = name.kind !== "entity" ? name.kind : name.id === name.label ? "" : name.id;
    const item = element("li", "", element("bdi", "", name.label), element("span", "faint", aside));
    item.id = `name-${place}`;
    item.role = "option";
    item.onmousedown = (event) => { event.preventDefault(); offers[place](); };
    return item;
  }));
  choose(0);
}

function insertName(name, { start, quoted, sparql }) {
  const end = query.selectionStart + (quoted && query.value[query.selectionStart] === '"' ? 1 : 0);
  const iri = `<${name.id.replace(/[<>"{}|^`\\\0- ]/g, encodeURIComponent)}>`;
  const text = sparql && !quoted ? iri : name.text + { relation: "(", attribute: " ", entity: "" }[name.kind];
  query.setRangeText(text, start, end, "end");
  closeNames();
}

function choose(place) {
  chosen = (place + offers.length) % offers.length;
  [...$("names").children].forEach((item, number) => { item.ariaSelected = String(number === chosen); });
  $("names").hidden = !offers.length;
  query.ariaExpanded = String(offers.length > 0);
  query.setAttribute("aria-activedescendant", offers.length ? `name-${chosen}` : "");
}

function closeNames() {
  offering++;
  offers = [];
  choose(0);
}

query.oninput = offerNames;
query.onblur = query.onclick = closeNames;
query.onkeydown = (event) => {
  const whileOffering = {
    ArrowDown: () => choose(chosen + 1), ArrowUp: () => choose(chosen - 1),
    Tab: offers[chosen], Enter: offers[chosen], Escape: closeNames,
  };
  const action = offers.length ? whileOffering[event.key] : event.key === "Enter" && !event.shiftKey && (() => ask());
  if (action && !event.isComposing) {
    event.preventDefault();
    action();
  } else if (/^(Arrow|Home|End)/.test(event.key)) closeNames();
};

// Starting

function askFromAddress() {
  query.value = new URLSearchParams(location.hash.slice(1)).get("q") ?? "";
  $("result").hidden = true;
  ask();
}

async function start() {
  try {
    const info = await call("api/info");
    const triples = Object.values(info.triples).reduce((sum, count) => sum + count);
    const models = info.models.length ? `predicting with the ${info.models.join(" and the ")}` : "known answers only";
    const counts = { entities: info.entities, relations: info.relations, triples };
    $("summary").textContent = [...Object.entries(counts).map(([what, n]) => `${n.toLocaleString()} ${what}`), models].join(" \u00b7 ");
    $("examples").replaceChildren(...info.sample_queries.map((text) => Object.assign(element("button", "", text), {
      type: "button", title: text, onclick: () => { query.value = text; ask(); },
    })));
    showError("");
    if (location.hash) askFromAddress();
  } catch (error) {
    showError(error.message);
  }
}

$("asking").onsubmit = (event) => { event.preventDefault(); ask(); };
$("unlock").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim().replace(/[^!-~]/g, "?"));
  start();
};
window.onpopstate = askFromAddress;
start();
