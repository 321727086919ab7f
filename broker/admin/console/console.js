// Names and reasons come from users, so they enter the page only as text nodes.

const POLL_MS = 1000;
const CHART_MS = 60000;
const QUEUES_PER_POLL = 2000;
const MAX_QUEUE_ROWS = 100;
const MAX_ACTIVATIONS = 6;
const MAX_DRAWN_GATEWAYS = 3;
const MAX_BACKUPS = 4;
// As in the alert rule BatonStandbyBehind.
const MAX_SITE_LAG_SECONDS = 30;
const TONES = {
  live: "good", running: "good", connected: "good", "in-sync": "info", syncing: "warn", starting: "warn",
  waiting: "warn", stopping: "warn", connecting: "warn", "not linked": "warn", disconnected: "bad",
  serving: "good", standby: "info", away: "warn",
};
const CAUSE_TONES = {
  failover: "bad", forced: "bad", "backup-lost": "warn", "zookeeper-lost": "warn", "handover-failed": "warn",
  promoted: "bad",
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
const entries = (number) => `${count(number)} ${number === 1 ? "entry" : "entries"}`;
const progressOf = (checkpoint) => `${size(checkpoint.done_bytes)} of ${size(checkpoint.total_bytes)}`;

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

// ---- What the status says

const isStandby = (status) => status.site?.role === "standby";
const isDeposed = (status) => status.site?.role === "deposed";
const isFarBehind = (site) => site.lag_seconds > MAX_SITE_LAG_SECONDS;
const holdsSendsBack = (status) => status.copies > 0 && status.copies < status.min_copies;

// For a backup, a standby member or a site.
function lagOf({ checkpoint, lag_entries: lag, lag_seconds: seconds }) {
  if (checkpoint) return `checkpoint ${progressOf(checkpoint)}`;
  if (typeof lag !== "number") return "lag unknown";
  if (lag === 0) return "up to date";
  return `${entries(lag)}${typeof seconds === "number" ? `, ${age(seconds)}` : ""} behind`;
}

function standbyLagOf({ site, partner }) {
  if (site.connected) return lagOf({ ...site, checkpoint: partner?.checkpoint });
  // Without a link a standby cannot know what the other site has written since.
  return site.lag_seconds === null ? "lag unknown" : `up to ${age(site.lag_seconds)} behind`;
}

// Of a member that has no replication link in the group, only what ZooKeeper says is known.
function stateOfUnlinked(status, member) {
  if (!status.copies) return status.zookeeper.lock?.member_id === member.member_id ? "has the lock" : "registered";
  return status.backups.length < MAX_BACKUPS ? "not linked" : "spare";
}

// The members of this site by name, those with a replication link first.
function membersOf(status) {
  const members = new Map(status.members.map((member) =>
    [member.member_id, { ...member, state: stateOfUnlinked(status, member), registered: true }]));
  for (const member of status.away ?? []) {
    if (!members.has(member.member_id)) members.set(member.member_id, { ...member, state: "away" });
  }
  const link = (member) => members.set(member.member_id, { ...members.get(member.member_id), ...member, linked: true });
  for (const backup of status.backups) link({ ...backup, backup: true });
  // A standby's partner is at the other site.
  if (status.partner && status.state !== "live" && !isStandby(status)) {
    link({ name: status.partner.name, member_id: status.partner.member_id, state: "live" });
  }
  link({ ...status.addresses, name: status.name, member_id: status.member_id, state: status.state, self: true });
  return [...members.values()].sort((one, other) => !one.linked - !other.linked || one.name.localeCompare(other.name));
}

function standbyVerdictOf({ site, state, ready }) {
  if (!site.connected) return ["Standby site, not following the other site", state === "waiting" ? "bad" : "warn"];
  return ready && !isFarBehind(site) ? [`Standing by for site ${site.other_site}`, "good"] : ["Standby site, catching up", "warn"];
}

function verdictOf(status) {
  if (isDeposed(status)) return ["This site is deposed, and does not serve", "bad"];
  if (isStandby(status)) return standbyVerdictOf(status);
  if (!status.zookeeper) return status.serving ? ["Serving from one copy", "good"] : ["Not serving", "warn"];
  if (holdsSendsBack(status)) return [`Sends are held back, with ${status.copies} of ${status.min_copies} copies in sync`, "bad"];
  const inSync = status.backups.filter((backup) => backup.state === "in-sync");
  if (inSync.length && !inSync.some((backup) => backup.can_take_over)) {
    return [`Serving, but ${inSync.length > 1 ? "no backup can" : "the backup cannot"} take over`, "warn"];
  }
  if (status.copies > 1) return [`Serving, with ${["two", "three", "four", "five"][status.copies - 2]} synced copies`, "good"];
  if (status.serving) return ["Serving, with no backup in sync", "warn"];
  if (status.state === "syncing") return ["The backup is catching up", "warn"];
  return model.queuesProblem ? ["No live member is in reach", "bad"] : ["Another member serves, and this one waits", "info"];
}

// ---- Cards: the words for each part of the topology, whether it is drawn or listed

const roleOf = (status, member) => (member.self ? `${status.role}, this member` : "peer");
const addressOf = (member) =>
  (member.state === "live" && member.amqp ? `AMQP ${member.amqp}` : `admin ${member.admin ?? "unknown"}`);

// In a pair the lag is on the wire, which leaves room for the ID.
function pairMemberCard(status, member) {
  const id = member.member_id ? `ID ${member.member_id.slice(0, 8)}` : "";
  return { name: member.name, state: member.state, details: [roleOf(status, member), addressOf(member), id] };
}

function memberCard(status, member) {
  const unfit = member.state === "in-sync" && !member.can_take_over;
  const facts = [
    member.backup && lagOf(member), unfit && "cannot take over",
    status.zookeeper && !member.registered && "not in ZooKeeper", member.self && roleOf(status, member),
  ];
  const details = [facts.filter(Boolean).join(" · ") || "peer", addressOf(member)];
  return { name: member.name, state: member.state, tone: unfit ? "warn" : undefined, details };
}

function zooKeeperCard({ servers, connected, record }) {
  const details = [servers, record ? `sequence ${record.sequence}, by ${record.member}` : "no record"];
  return { name: "ZooKeeper", state: connected ? "connected" : "disconnected", details };
}

function otherSiteCard(status) {
  const { site } = status;
  const name = site.other_site ? `Site ${site.other_site}` : "Other site";
  if (isStandby(status)) {
    const lag = `this member: ${standbyLagOf(status)}`;
    return site.connected
      ? { name, state: "serving", details: [`${status.partner.name} is live`, lag] }
      : { name, state: "not linked", details: [lag] };
  }
  // At the serving site, only the live member and its backups hear of the standby.
  if (!site.serving && !isDeposed(status)) return { name, state: "unknown", details: [] };
  if (!site.standbys.length) return { name, state: "not linked", details: [] };
  const details = site.standbys.toSorted((one, other) => one.name.localeCompare(other.name))
    .map((standby) => `${shortened(standby.name, 14)}: ${standby.connected ? "" : "away, "}${lagOf(standby)}`);
  return { name, state: site.connected ? "standby" : "away", tone: isFarBehind(site) ? "warn" : undefined, details };
}

const gatewayCard = ({ name, state, receiver, backlog }) =>
  ({ name, state, details: [`gateway to ${receiver}`, `backlog ${count(backlog)}`] });

// ---- The topology

const middleOf = (place) => place.y + place.height / 2;
const rightOf = (place) => place.x + place.width;
const heightOf = (card) => 42 + 18 * card.details.length;
const curve = (from, to) => `M${from.x} ${from.y} C${from.x + 50} ${from.y} ${to.x - 60} ${to.y} ${to.x} ${to.y}`;

function box({ x, y, width, height }, { name, state, details, tone = toneOf(state) }, extraClass = "") {
  const letters = Math.floor((width - 28) / 7);
  const text = (attributes, words) => svg("text", { x: x + 14, ...attributes }, words);
  return svg("g", { class: `${tone} ${extraClass}` },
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

// Dashed if the member has no session with ZooKeeper.
function zooKeeperWire(zookeeper, member, path, [x, y]) {
  const holds = zookeeper.lock?.member_id === member.member_id;
  const broken = member.self ? !zookeeper.connected : !member.registered;
  return wire(path, broken ? "bad" : holds ? "good" : "idle", { broken, labels: holds ? [[x, y, "lock"]] : [] });
}

function drawPairReplication({ checkpoint, lag_entries: lag }, members, places) {
  const inSync = members.some((member) => member.state === "in-sync");
  const [left, right, y] = [rightOf(places[0]), places[1].x, middleOf(places[0])];
  const way = members[0].state === "live" ? 1 : -1;
  const progress = checkpoint ? progressOf(checkpoint) : inSync ? "synced on both" : `${entries(lag)} to go`;
  return wire(`M${left} ${y} H${right}`, inSync ? "good" : "warn", {
    tip: { x: way > 0 ? right : left, y, way },
    labels: [[(left + right) / 2, y - 10, "replication"], [(left + right) / 2, y + 20, progress]],
  });
}

function drawPairZooKeeper(zookeeper, members, places) {
  const middle = (places[0].x + rightOf(places[1])) / 2;
  const wires = members.map((member, i) => {
    const x = places[i].x + places[i].width / 2;
    const start = middle + Math.sign(x - middle) * 60;
    return zooKeeperWire(zookeeper, member, `M${start} 80 C${start} 118 ${x} 100 ${x} ${places[i].y}`,
      [x + (x > middle ? 22 : -22), places[i].y - 24]);
  });
  return [...wires, box({ x: middle - 135, y: 2, width: 270, height: 78 }, zooKeeperCard(zookeeper))];
}

// One or two members side by side, under ZooKeeper.
function drawPair(status, members) {
  const top = status.zookeeper || model.gateways.length > 1 ? 146 : 16;
  const places = (status.zookeeper ? [16, 416] : [16]).map((x) => ({ x, y: top, width: 250, height: 96 }));
  const parts = [
    ...(status.zookeeper ? drawPairZooKeeper(status.zookeeper, members, places) : []),
    status.backups.length ? drawPairReplication(status.partner, members, places) : null,
    ...places.map((place, i) => (members[i]
      ? box(place, pairMemberCard(status, members[i]))
      : box(place, { name: "No other member", state: "", details: [] }, "absent"))),
  ];
  return { parts, frame: { x: 2, y: top - 14, width: rightOf(places.at(-1)) + 12, height: 124 } };
}

// A member that does not know who is live puts the one with the lock first, or else itself.
function liveFirst(members) {
  const first = members.find((member) => member.state === "live")
    ?? members.find((member) => member.state === "has the lock") ?? members.find((member) => member.self);
  return [first, ...members.filter((member) => member !== first)];
}

// From left to right: ZooKeeper, the first member, and a column of the others.
function drawLargeGroup(status, members) {
  const [first, ...others] = liveFirst(members);
  const frame = { x: 330, y: 2, width: 668, height: 86 * others.length + 20 };
  const y = middleOf(frame);
  const firstPlace = { x: 344, y: y - 39, width: 250, height: 78 };
  const parts = [
    zooKeeperWire(status.zookeeper, first, `M272 ${y} H${firstPlace.x}`, [300, y - 10]),
    box({ x: 2, y: y - 39, width: 270, height: 78 }, zooKeeperCard(status.zookeeper)),
    box(firstPlace, memberCard(status, first)),
    ...others.flatMap((member, i) => {
      const place = { x: 684, y: 16 + 86 * i, width: 300, height: 78 };
      const tip = { x: place.x, y: middleOf(place), way: 1 };
      const tone = member.state === "in-sync" ? "good" : "warn";
      return [member.backup ? wire(curve({ x: rightOf(firstPlace), y }, tip), tone, { tip }) : null,
        box(place, memberCard(status, member))];
    }),
  ];
  return { parts, frame };
}

// The other site and the gateways, in a column to the right of the frame.
function drawRemotes(status, frame) {
  const remotes = model.gateways.slice(0, MAX_DRAWN_GATEWAYS)
    .map((gateway) => ({ card: gatewayCard(gateway), linked: gateway.state === "running" }));
  if (status.site) {
    const inward = isStandby(status) || isDeposed(status);
    remotes.unshift({ card: otherSiteCard(status), linked: status.site.connected, inward });
  }
  const from = { x: rightOf(frame), y: middleOf(frame) };
  const height = remotes.reduce((sum, { card }) => sum + heightOf(card) + 8, -8);
  const centred = from.y - (remotes.length ? heightOf(remotes[0].card) / 2 : 0);
  let y = Math.max(2, Math.min(centred, frame.y + frame.height + 4 - height));
  const places = [];
  const parts = remotes.flatMap(({ card, linked, inward }) => {
    const place = { x: from.x + 100, y, width: status.site ? 320 : 240, height: heightOf(card) };
    const to = { x: place.x, y: middleOf(place) };
    places.push(place);
    y += place.height + 8;
    const tip = inward ? { ...from, way: -1 } : { ...to, way: 1 };
    return [wire(curve(from, to), toneOf(card.state), { broken: !linked, tip }), box(place, card)];
  });
  return { parts, places };
}

// A narrow screen shows this list instead of a drawing that would be too small to read.
function listTopology(status, members) {
  const cards = [
    ...liveFirst(members).map((member) => memberCard(status, member)),
    status.site && otherSiteCard(status),
    status.zookeeper && zooKeeperCard(status.zookeeper),
  ];
  return cards.filter(Boolean).map(({ name, state, details, tone = toneOf(state) }) =>
    html("li", { class: tone }, html("b", {}, name), tag(state, tone), ...details.map((line) => html("small", {}, line))));
}

function drawTopology(status, members) {
  const large = members.length > 2;
  const { parts, frame } = large ? drawLargeGroup(status, members) : drawPair(status, members);
  const remotes = drawRemotes(status, frame);
  const width = Math.max(...[frame, ...remotes.places].map(rightOf)) + 2;
  const height = Math.max(frame.y + frame.height + 6, ...remotes.places.map((place) => place.y + place.height + 2));
  byId("topology").replaceChildren();
  fill(byId("topology"), { viewBox: `0 0 ${width} ${height}`, height },
    [svg("rect", { class: "frame", ...frame, rx: 14 }), ...parts, ...remotes.parts]);
  const listed = large || status.site || status.min_copies > 1;
  byId("topology-list").replaceChildren(...(listed ? listTopology(status, members) : []));
}

// ---- The overview

function drawOverview(status) {
  const [verdict, tone] = verdictOf(status);
  const members = membersOf(status);
  const { site } = status;
  document.title = `${status.name}: ${status.state} · Baton`;
  byId("group").textContent = site ? `${status.group} · site ${site.site}` : status.group ?? "standalone";
  byId("viewpoint").textContent = `seen from ${status.name} · release ${status.release} · feature level ${status.feature_level ?? "–"}`;
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict;
  byId("verdict").className = tone;
  byId("reason").textContent = status.reason;
  notice("warning", status.warning);
  notice("upgrade", status.upgrade?.advice);
  notice("site-warning", site?.serving && !site.connected ? site.reason : "");
  drawTopology(status, members);

  const total = (figure) => (model.queuesProblem ? "–" : count(model.queues.reduce((sum, queue) => sum + figure(queue), 0)));
  const figures = {
    "Messages queued": total((queue) => queue.depth),
    "Added /s": total((queue) => latestRate(queue).added),
    "Acknowledged /s": total((queue) => latestRate(queue).acknowledged),
    Consumers: total((queue) => queue.consumers),
    ...(status.copies && (members.length > 2 || status.min_copies > 1)
      ? { "Copies in sync": `${status.copies} (min ${status.min_copies})` } : {}),
    // A standby holds no sequence of its own.
    Sequence: isStandby(status) ? "–" : count(status.sequence),
    ...(site ? { Epoch: count(site.epoch) } : {}),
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
  if (note && (isStandby(model.status) || isDeposed(model.status))) note = "Only the site that serves shows the queues.";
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

byId("filter").addEventListener("input", draw);
keep(refreshMember, () => POLL_MS);
// Listing queues takes the live member's time, so a long list is asked for less often.
keep(refreshGroup, () => POLL_MS * Math.max(1, model.queues.length / QUEUES_PER_POLL));
