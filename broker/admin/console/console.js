// Names and reasons come from users, so they enter the page only as text nodes.

const POLL_MS = 1000;
const CHART_MS = 60000;
const QUEUES_PER_POLL = 2000;
const MAX_QUEUE_ROWS = 100;
const MAX_ACTIVATIONS = 6;
const MAX_DRAWN_GATEWAYS = 3;
const TONES = {
  live: "good", running: "good", connected: "good", "in-sync": "info", syncing: "warn", starting: "warn",
  waiting: "warn", stopping: "warn", connecting: "warn", "not linked": "warn", disconnected: "bad",
};
const CAUSE_TONES = {
  failover: "bad", forced: "bad", "backup-lost": "warn", "zookeeper-lost": "warn", "handover-failed": "warn",
};

const model = { status: null, history: [], queues: [], gateways: [], queuesProblem: "Loading", rates: new Map() };
const byId = (id) => document.getElementById(id);

// ---- Elements and words

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== null));
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tag = (text, tone) => html("span", { class: `tag ${tone}` }, text);
const row = (...cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, ...[cell].flat())));

const count = (number) => Math.round(number).toLocaleString("en-US");
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const toneOf = (state) => TONES[state] ?? "idle";

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function age(seconds) {
  if (seconds < 1) return `${Math.max(0, Math.round(seconds * 1000))} ms`;
  if (seconds < 120) return `${Math.round(seconds)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} days`;
}

function notice(id, text) {
  byId(id).hidden = !text;
  byId(id).textContent = text ?? "";
}

// ---- The group

function stateOfOther(status, member) {
  if (status.partner) return "spare";
  if (status.state === "live") return "not linked";
  return status.zookeeper.lock?.member_id === member.member_id ? "has the lock" : "registered";
}

// This member knows its own state and its partner's. Of the others it knows only what ZooKeeper says.
function membersOf(status) {
  const live = status.state === "live";
  const registered = (id) => status.members.find((member) => member.member_id === id) ?? {};
  const pair = [{ ...status.addresses, name: status.name, member_id: status.member_id, state: status.state, self: true }];
  if (status.partner) {
    const state = !live ? "live" : status.backup_in_sync ? "in-sync" : "syncing";
    pair.push({ ...registered(status.partner.member_id), ...status.partner, state });
  }
  const others = status.members
    .filter((member) => !pair.some((known) => known.member_id === member.member_id))
    .map((member) => ({ ...member, state: stateOfOther(status, member) }));
  const byName = (one, other) => one.name.localeCompare(other.name);
  const members = [...pair.sort(byName), ...others.sort(byName)].slice(0, 4);
  if (status.group && members.length === 1) members.push({ name: "No other member", state: "", absent: true });
  return members;
}

function verdictOf(status) {
  if (!status.group) return status.serving ? ["Serving from one copy", "good"] : ["Not serving", "warn"];
  if (status.backup_in_sync && !status.backup_can_take_over) return ["Serving, but the backup cannot take over", "warn"];
  if (status.backup_in_sync || status.state === "in-sync") return ["Serving, with two synced copies", "good"];
  if (status.serving) return ["Serving, with no backup in sync", "warn"];
  if (status.state === "syncing") return ["The backup is catching up", "warn"];
  return model.queuesProblem ? ["No live member is in reach", "bad"] : ["Another member serves, and this one waits", "info"];
}

function box({ x, y, width, height }, name, state, details, extraClass = "") {
  const letters = Math.floor((width - 28) / 7);
  const text = (attributes, words) => svg("text", { x: x + 14, ...attributes }, words);
  return svg("g", { class: `${toneOf(state)} ${extraClass}` },
    svg("title", {}, [name, state, ...details].join("\n")),
    svg("rect", { class: "box", x, y, width, height, rx: 9 }),
    text({ class: "name", y: y + 25 }, shortened(name, Math.floor((letters - state.length) * 0.7))),
    text({ class: "state", x: x + width - 14, y: y + 24, "text-anchor": "end" }, state),
    ...details.map((line, i) => text({ class: "detail", y: y + 46 + 18 * i }, shortened(line, letters))));
}

function wire(path, tone, { broken = false, tip = null, labels = [] } = {}) {
  return svg("g", { class: `${tone} ${broken ? "broken" : ""}` },
    svg("path", { class: "wire", d: path }),
    tip && svg("path", { class: "tip", d: `M${tip.x} ${tip.y} l${-9 * tip.way} -5 v10 z` }),
    ...labels.map(([x, y, words]) => svg("text", { class: "label", x, y, "text-anchor": "middle" }, words)));
}

function drawReplication(status, members, places) {
  const { checkpoint, lag_entries: lag = 0 } = status.partner;
  const inSync = members.some((member) => member.state === "in-sync");
  const [left, right, y] = [places[0].x + places[0].width, places[1].x, places[0].y + places[0].height / 2];
  const way = members[0].state === "live" ? 1 : -1;
  const progress = checkpoint
    ? `${size(checkpoint.done_bytes)} of ${size(checkpoint.total_bytes)}`
    : inSync ? "synced on both" : `${count(lag)} entries to go`;
  return wire(`M${left} ${y} H${right}`, inSync ? "good" : "warn", {
    tip: { x: way > 0 ? right : left, y, way },
    labels: [[(left + right) / 2, y - 10, "replication"], [(left + right) / 2, y + 20, progress]],
  });
}

function drawZooKeeper({ zookeeper, members: registry }, members, places) {
  const middle = (places[0].x + places.at(-1).x + places.at(-1).width) / 2;
  const place = { x: middle - 135, y: 2, width: 270, height: 78 };
  const record = zookeeper.record ? `sequence ${zookeeper.record.sequence}, by ${zookeeper.record.member}` : "no record";
  const wires = members.map((member, i) => {
    if (member.absent) return null;
    const x = places[i].x + places[i].width / 2;
    const holds = zookeeper.lock?.member_id === member.member_id;
    const broken = member.self ? !zookeeper.connected : !registry.some((entry) => entry.member_id === member.member_id);
    const start = middle + Math.sign(x - middle) * 60;
    return wire(`M${start} 80 C${start} 118 ${x} 100 ${x} ${places[i].y}`, broken ? "bad" : holds ? "good" : "idle",
      { broken, labels: holds ? [[x + (x > middle ? 22 : -22), places[i].y - 24, "lock"]] : [] });
  });
  return [...wires, box(place, "ZooKeeper", zookeeper.connected ? "connected" : "disconnected", [zookeeper.servers, record])];
}

function drawGateways(from, x) {
  return model.gateways.slice(0, MAX_DRAWN_GATEWAYS).flatMap((gateway, i, drawn) => {
    const y = Math.min(from.y - 39, 260 - 86 * drawn.length + 8) + 86 * i;
    const running = gateway.state === "running";
    return [
      wire(`M${from.x} ${from.y} C${from.x + 50} ${from.y} ${x - 60} ${y + 39} ${x} ${y + 39}`, toneOf(gateway.state),
        { broken: !running, tip: { x, y: y + 39, way: 1 } }),
      box({ x, y, width: 240, height: 78 }, gateway.name, gateway.state,
        [`gateway to ${gateway.receiver}`, `backlog ${count(gateway.backlog)}`]),
    ];
  });
}

function drawTopology(status) {
  const members = membersOf(status);
  const top = status.group || model.gateways.length > 1 ? 146 : 16;
  const places = members.map((_, i) => ({ x: 16 + i * 270 + (i ? 130 : 0), y: top, width: 250, height: 96 }));
  const right = places.at(-1).x + 250 + 14;
  const boxes = members.map((member, i) => box(places[i], member.name, member.state, member.absent ? [] : [
    member.self ? `${status.role}, this member` : "peer",
    member.state === "live" && member.amqp ? `AMQP ${member.amqp}` : `admin ${member.admin ?? "unknown"}`,
    member.member_id ? `ID ${member.member_id.slice(0, 8)}` : "",
  ], member.absent ? "absent" : ""));

  const parts = [
    svg("rect", { class: "frame", x: 2, y: top - 14, width: right - 2, height: 124, rx: 14 }),
    ...(status.group ? drawZooKeeper(status, members, places) : []),
    status.partner ? drawReplication(status, members, places) : null,
    ...boxes,
    ...drawGateways({ x: right, y: top + 48 }, right + 100),
  ];
  const width = right + (model.gateways.length ? 342 : 2);
  byId("topology").replaceChildren();
  fill(byId("topology"), { viewBox: `0 0 ${width} ${top + 116}`, height: top + 116 }, parts);
}

function drawOverview(status) {
  const [verdict, tone] = verdictOf(status);
  document.title = `${status.name}: ${status.state} · Baton`;
  byId("group").textContent = status.group ?? "standalone";
  byId("viewpoint").textContent = `seen from ${status.name} · release ${status.release} · feature level ${status.feature_level ?? "–"}`;
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict;
  byId("verdict").className = tone;
  byId("reason").textContent = status.reason;
  notice("warning", status.warning);
  notice("upgrade", status.upgrade?.advice);
  drawTopology(status);

  const total = (figure) => (model.queuesProblem ? "–" : count(model.queues.reduce((sum, queue) => sum + figure(queue), 0)));
  const figures = {
    "Messages queued": total((queue) => queue.depth),
    "Added /s": total((queue) => latestRate(queue).added),
    "Acknowledged /s": total((queue) => latestRate(queue).acknowledged),
    Consumers: total((queue) => queue.consumers),
    Sequence: count(status.sequence),
    Journal: status.disk ? size(status.disk.journal_bytes) : "–",
    "Disk free": status.disk ? size(status.disk.free_bytes) : "–",
  };
  byId("figures").replaceChildren(
    ...Object.entries(figures).map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))));
}

function drawActivations() {
  const items = model.history.slice(-MAX_ACTIVATIONS).reverse().map((activation) => {
    const time = new Date(activation.activated_at);
    const tone = CAUSE_TONES[activation.cause] ?? "info";
    return html("li", { class: tone },
      html("b", {}, activation.member), tag(activation.cause.replaceAll("-", " "), tone),
      html("small", { title: time.toLocaleString() },
        `sequence ${activation.sequence} · ${age(Math.max(1, (Date.now() - time) / 1000))} ago`));
  });
  byId("activations").replaceChildren(...(items.length ? items : [html("li", { class: "idle" }, "None yet")]));
}

// ---- Queues and gateways

// A queue and a topic may share a name.
const keyOf = (queue) => `${queue.kind} ${queue.name}`;
const latestRate = (queue) => model.rates.get(keyOf(queue))?.points.at(-1) ?? { added: 0, acknowledged: 0 };

function recordRates(queues) {
  const now = performance.now();
  model.rates = new Map(queues.map((queue) => {
    const before = model.rates.get(keyOf(queue));
    if (!before) return [keyOf(queue), { queue, at: now, points: [] }];
    // The counters start again on a member that has just gone live.
    const rate = (field) => (queue[field] - (queue[field] < before.queue[field] ? 0 : before.queue[field])) / (now - before.at) * 1000;
    const points = [...before.points, { at: now, added: rate("added"), acknowledged: rate("acknowledged") }];
    return [keyOf(queue), { queue, at: now, points: points.filter((point) => now - point.at <= CHART_MS) }];
  }));
}

function chart(points) {
  const peak = Math.max(1, ...points.flatMap((point) => [point.added, point.acknowledged]));
  const x = (i) => (points.length ? 150 - 150 * (points.at(-1).at - points[i].at) / CHART_MS : 150);
  const line = (field) => points.map((point, i) => `${x(i)},${26 - 24 * point[field] / peak}`).join(" ");
  return svg("svg", { class: "chart", viewBox: "0 0 150 28", role: "img" },
    svg("title", {}, `Up to ${count(peak)} messages a second`),
    svg("polygon", { class: "out", points: `${x(0)},26 ${line("acknowledged")} 150,26` }),
    svg("polyline", { class: "in", points: line("added") }));
}

function drawQueues() {
  const filter = byId("filter").value.toLowerCase();
  const matching = model.queues.filter((queue) => queue.name.toLowerCase().includes(filter));
  const shown = matching.length > MAX_QUEUE_ROWS
    ? matching.sort((one, other) => other.depth - one.depth).slice(0, MAX_QUEUE_ROWS)
    : matching;
  byId("queues").replaceChildren(...shown.map((queue) => row(
    [queue.name, queue.kind === "queue" ? null : tag(queue.kind, "idle"), queue.paused ? tag("paused", "warn") : null,
      queue.full ? tag("full", "bad") : null],
    count(queue.depth), count(queue.in_flight), count(queue.consumers), queue.depth ? age(queue.oldest_age_seconds) : "–",
    count(latestRate(queue).added), count(latestRate(queue).acknowledged), chart(model.rates.get(keyOf(queue)).points))));

  let note = model.queuesProblem;
  if (!note && !model.queues.length) note = "There are no queues yet. Try: baton send orders hello";
  if (!note && !matching.length) note = "No queue matches the filter.";
  if (!note && shown.length < matching.length) note = `The ${shown.length} deepest of ${count(matching.length)} are shown.`;
  byId("queues-note").textContent = note;
}

function drawGatewayTable() {
  byId("gateways-section").hidden = !model.gateways.length;
  byId("gateways").replaceChildren(...model.gateways.map((gateway) => row(
    [gateway.name, tag(gateway.state, toneOf(gateway.state)), gateway.full ? tag("full", "bad") : null,
      html("small", {}, gateway.state === "running" ? gateway.addresses.join(", ") : gateway.reason)],
    gateway.receiver, gateway.pinned_name ?? "–",
    `${gateway.dispatchers.filter((dispatcher) => dispatcher.receiver_member_id).length} of ${gateway.dispatcher_threads}`,
    count(gateway.backlog), gateway.backlog ? age(gateway.oldest_age_seconds) : "–", count(gateway.sent))));
}

function draw() {
  if (!model.status) return;
  drawOverview(model.status);
  drawActivations();
  drawQueues();
  drawGatewayTable();
}

// ---- Asking the member

// The URL is relative, so that the page works under a proxy's prefix. Any user:password@ in the page's
// address is removed.
async function get(path) {
  const response = await fetch(new URL(path, location.origin + location.pathname), { signal: AbortSignal.timeout(10000) });
  const body = await response.json();
  if (!response.ok) throw new Error(body.message);
  return body;
}

async function refreshMember() {
  let problem = "";
  try {
    const status = await get("api/status");
    const known = model.history.at(-1)?.sequence === status.sequence;
    if (!known) model.history = await get("api/journal/history").catch(() => model.history);
    model.status = status;
  } catch (error) {
    problem = `This member does not answer (${error.message}). What is shown is out of date.`;
  }
  notice("offline", problem);
  document.querySelector("main").classList.toggle("stale", Boolean(problem));
}

// These go to the live member, so they can fail or hang while this member's own status is fine.
async function refreshGroup() {
  try {
    [model.queues, model.gateways] = await Promise.all([get("api/queues"), get("api/gateways")]);
    model.queuesProblem = "";
    recordRates(model.queues);
  } catch (error) {
    Object.assign(model, { queues: [], gateways: [], queuesProblem: `The queues cannot be shown: ${error.message}` });
  }
}

async function keep(refresh, delay) {
  if (!document.hidden) await refresh();
  setTimeout(keep, delay(), refresh, delay);
  draw();
}

byId("filter").addEventListener("input", drawQueues);
keep(refreshMember, () => POLL_MS);
// Listing queues takes the live member's time, so a long list is asked for less often.
keep(refreshGroup, () => POLL_MS * Math.max(1, model.queues.length / QUEUES_PER_POLL));
