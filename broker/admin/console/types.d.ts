// The answers of the admin API, as far as the console reads them. docs/api.md describes the fields.

declare namespace Api {
  type Time = string;
  type Id = string | number;

  interface Session {
    user: string | null;
    logins: boolean;
    administers: boolean;
  }

  interface Problem {
    kind: string;
    severity: "critical" | "warning";
    member: string | null;
    subject: string | null;
    cause: string;
    remedy: string;
  }

  interface Report {
    name: string;
    member_id: string | null;
    self: boolean;
    answering: boolean;
    heard_at: Time | null;
    state: string | null;
    role: string | null;
    admin: string | null;
    sequence: number | null;
    last_index: number | null;
    last_write_at: Time | null;
    verdict: string | null;
  }

  interface Lag {
    lag_entries: number | null;
    lag_seconds?: number | null;
    checkpoint?: { done_bytes: number; total_bytes: number } | null;
  }

  interface Backup extends Lag {
    name: string;
    member_id: string;
    state: string;
    can_take_over: boolean;
  }

  interface Standby extends Lag {
    name: string;
    connected: boolean;
  }

  interface Site extends Lag {
    site: string;
    other_site: string | null;
    role: string | null;
    serving: boolean;
    epoch: number;
    connected: boolean;
    lag_seconds: number | null;
    reason: string;
    standbys: Standby[];
  }

  interface Activation {
    sequence: number;
    member: string;
    activated_at: Time;
    cause: string;
    epoch: number;
    epoch_site: string | null;
    first_index: number;
  }

  interface Registration {
    name: string;
    member_id: string;
    amqp: string | null;
    core: string | null;
  }

  interface ZooKeeper {
    servers: string;
    connected: boolean;
    record: Omit<Activation, "first_index"> | null;
    lock: Registration | null;
  }

  interface Status {
    name: string;
    group: string | null;
    release: string;
    feature_level: number | null;
    upgrade: { advice: string } | null;
    state: string;
    reason: string;
    serving: boolean;
    ready: boolean;
    copies: number;
    min_copies: number;
    sequence: number;
    addresses: { amqp: string | null; core: string | null };
    backups: Backup[];
    partner: (Lag & { name: string }) | null;
    site: Site | null;
    zookeeper: ZooKeeper | null;
    members: Registration[];
    disk: {
      journal_bytes: number;
      free_bytes: number;
      capacity_bytes: number;
      spare_bytes: number | null;
      reserve_bytes: number;
    };
    problems: Problem[];
    reports: Report[];
  }

  interface Journal {
    member_id: string | null;
    journal_id: string | null;
    sequence: number;
    quorum_sequence: number | null;
    last_index: number;
    last_write_at: Time | null;
    verdict: string;
    advice: string;
  }

  interface Page<Item> {
    total: number;
    page: number;
    page_size: number;
    items: Item[];
  }

  interface Queue {
    name: string;
    kind: "queue" | "topic" | "subscription";
    address: string;
    selector: string | null;
    depth: number;
    in_flight: number;
    scheduled: number;
    bytes: number;
    consumers: number;
    oldest_age_seconds: number;
    paused: boolean;
    full: boolean;
    temporary: boolean;
    growth: number;
    in_rate: number;
    out_rate: number;
    added: number;
    delivered: number;
    acknowledged: number;
    expired: number;
    dead_lettered: number;
    dropped: number;
  }

  interface Holding {
    prefetch: number | null;
    prefetch_bytes: number | null;
    oldest_unsettled_seconds: number | null;
    stuck_seconds: number | null;
  }

  interface Consumer extends Holding {
    client: string;
    connection: Id;
    consumer: Id;
    selector: string | null;
    browsing: boolean;
    in_flight: number;
  }

  type Right = "browse" | "send" | "administer" | "delete";

  interface QueueDetail extends Queue {
    policy: Record<string, string | number | boolean> | null;
    policy_sources: Record<string, string>;
    clients: Consumer[];
    /** Missing while the live member runs the first release. */
    may?: Record<Right, boolean>;
  }

  interface Sample {
    time: Time;
    depth: number;
    in_rate: number;
    out_rate: number;
  }

  interface History {
    since: Time;
    samples: Sample[];
  }

  interface Message {
    id: string;
    state: "waiting" | "scheduled" | "in-flight";
    holder: { connection: Id; consumer: Id; client: string; held_seconds: number } | null;
    message_id: string | null;
    correlation_id: string | null;
    subject: string | null;
    reply_to: string | null;
    content_type: string | null;
    group_id: string | null;
    priority: number;
    sent_at: Time;
    due_at: Time | null;
    expires_at: Time | null;
    failed_deliveries: number;
    origin: { queue: string; cause: string } | null;
    properties: Record<string, unknown>;
    body: string;
    body_encoding: "text" | "hex";
    body_bytes: number;
    body_truncated: boolean;
  }

  interface Connection extends Holding {
    id: Id;
    protocol: "amqp" | "core";
    remote: string;
    user: string | null;
    client_id: string | null;
    encrypted: boolean;
    connected_at: Time;
    age_seconds: number;
    links: number;
    producers: number;
    consumers: number;
    unsettled: number;
  }

  interface ConsumerLink extends Holding {
    consumer: Id;
    queue: string;
    selector: string | null;
    browsing: boolean;
    unsettled: number;
  }

  interface ConnectionDetail extends Connection {
    producer_links: { address: string | null }[];
    consumer_links: ConsumerLink[];
  }

  interface Undelivered {
    parked: number;
    last_parked_cause: string | null;
    unrouted: number;
    last_unrouted_address: string | null;
  }

  interface Gateway extends Undelivered {
    name: string;
    state: string;
    reason: string;
    receiver: string;
    addresses: string[];
    backlog: number;
    backlog_bytes: number;
    max_backlog_bytes: number;
    full: boolean;
    oldest_age_seconds: number;
    pinned_name: string | null;
    sent: number;
    dispatcher_threads: number;
    dispatchers: { receiver_member_id: string | null }[];
  }

  interface Receiver extends Undelivered {
    listening: boolean;
    received: number;
    repeats_dropped: number;
    parking_queue: string;
    senders: { name: string; from: { name: string; group: string | null }; links: number; received: number }[];
  }
}

/** What an element may contain. A text always stays text. */
type Content = import("./vendor/preact/preact.js").VNode | string | false | null | undefined | Content[];

type Tone = "good" | "info" | "warn" | "bad" | "idle";

/** A page lives from the moment that its address is opened until another is. Its feeds are polled meanwhile. */
interface Page {
  title: string;
  feeds: import("./lib/feed.js").Feed<unknown>[];
  view(status: Api.Status): Content;
}
