// What package pagedata writes, where each field is explained. Times are in nanoseconds from the
// run's start, and money is in billionths of a dollar. A number that is left out is 0, or unknown.

interface Index {
  origin: number;
  zone: number;
  wall: number;
  ofMany: boolean;
  underRun: boolean;
  report: Account;
  outside: PackedRows;
  kinds: string[];
  figures: { key: string; label: string }[];
  owners?: Owner[];
  sessions?: PackedSession[];
  turns?: PackedTurn[];
  weeks: Trend;
  versions: Trend;
  summarised?: string[];
}

/** This is pagedata.Report. The browser has a Report of its own. */
interface Account {
  headline?: string[];
  findings?: string;
  tables?: string;
  leads?: Lead[];
  times: Times;
  steps?: number[];
  isCoarse?: boolean;
}

/** An amount for each kind of time. */
type Times = Record<string, number>;

interface Lead {
  id: string;
  call?: string;
  turn?: number;
  session?: string;
}

interface Owner {
  kind: string;
  name: string;
  detail?: string;
}

interface Part {
  o: number;
  t?: number;
  n?: number;
  c?: number;
}

interface Trend {
  caption: string;
  head?: string[];
  rows?: { key: string; label: string; cells: string[] }[];
  verdict: string;
}

interface PackedSession {
  id: string;
  title?: string;
  resume?: string;
  chunk?: number;
}

interface PackedTurn {
  session?: number;
  day: string;
  week: string;
  project: string;
  agent?: string;
  version: string;
  number?: number;
  summed?: number;
  name?: string;
  zone?: number;
  start: number;
  wall: number;
  active: number;
  cost?: number;
  unpriced?: number;
  input?: number;
  cached?: number;
  parts?: Part[];
  evidence?: number[];
  rows?: number;
  chunk?: number;
}

interface Chunk {
  rows?: Record<number, PackedRows>;
  turns?: Record<number, Account>;
  sessions?: Record<number, Account>;
}

interface PackedRows {
  rows?: PackedRow[];
  omitted?: number;
}

interface PackedRow {
  kind: string;
  number: number;
  name: string;
  command?: string;
  status?: string;
  isBad?: boolean;
  depth?: number;
  share?: string;
  rank?: number;
  isUnawaited?: boolean;
  isMain?: boolean;
  start: number;
  length: number;
  paused?: number;
  slack?: number;
  phases?: { name: string; length: number }[];
  first?: number;
  usage?: (number | null)[];
  bytes?: number;
  cost?: number;
  miss?: string;
  details?: [string, string][];
  evidence?: [number, number, number];
}

// What the script makes of those.

interface Session extends PackedSession {
  number: number;
  turns: Turn[];
}

interface Turn extends PackedTurn {
  /** Its place in Index.turns. */
  place: number;
  /** Its number, and more if another of its session has the same. */
  id: string;
  of?: Session;
}

interface Run extends Index {
  name: string;
  owners: Owner[];
  sessions: Session[];
  turns: Turn[];
}

/** Its start counts from that of the run. */
interface Row extends PackedRow {
  id: string;
  end: number;
  depth: number;
  turn?: Turn;
  parent?: Row;
  /** How long its turn waited for it, and whether it waited for it or for anything under it. */
  held: number;
  isOnPath: boolean;
  isGroup?: boolean;
  /** The rows under it whose time is not its own. */
  pauses?: Row[];
  searchText?: string;
}

interface Stretch {
  from: number;
  to: number;
}

/** All that the reader has chosen. */
type Address = Record<string, string | undefined>;

/** A level of the page. It stays while only the rest of the address changes. */
interface View {
  element: HTMLElement;
  update(address: Address): void;
  /** Scrolls to what the address points at, once it is in the page. */
  reveal?(): void;
}

/** The whole run, a session or a turn. */
interface Subject extends Stretch {
  level: "run" | "session" | "turn";
  noun: string;
  turns: Turn[];
  report?: Account;
  rows: Row[];
  /** Why some of its rows are not there. */
  lacks: string[];
  /** Its rows are too many to load unasked. */
  isUnloaded: boolean;
  /** The address that leads to it. */
  home: Address;
}

/** The parts of a turn that the filters leave. */
interface Slice {
  turn: Turn;
  parts: Part[];
  active: number;
  cost?: number;
}

interface Sum {
  slices: Slice[];
  turns: number;
  active: number;
  cost?: number;
  unpriced: number;
}

interface Column<T> {
  title: string;
  /** What it sorts by. A column of text has the least first, and any other the largest. */
  value(row: T): number | string | undefined;
  show?(row: T): string | Node;
  isText?: boolean;
}
