/** The JSON that the pages are given. The Rust types of the same names explain the fields. */

export type Figure = number | null;

export interface TimeSlice {
  at_s: number;
  ok_per_s: number;
  failed_per_s: number;
  attempts_per_s: number;
  retries_per_s: number;
  p50_ms: Figure;
  p99_ms: Figure;
}

export interface Sample {
  at_s: number;
  cpu_percent: Figure;
  backend_ms: Figure;
  metrics: Record<string, number | undefined>;
}

export interface Mark {
  at_s: number;
  label: string;
}

/** What charts are drawn from: a variant of a finished run, or the live page's recent past. */
export interface Recording {
  loads: { name: string; timeline: TimeSlice[] }[];
  timeline: Sample[];
  events: Mark[];
}

export interface Source {
  file: string;
  about: string;
  first_line: number;
  lines: string[];
}

export interface FindingView {
  kind: string;
  route: string | null;
  headline: string;
  location: string | null;
  line: Figure;
  evidence: string[];
  advice: string;
  stack: [string, string | null][];
  source: Source | null;
}

export type ByState = Record<"parked" | "running" | "blocked", number[]>;

export interface Diff {
  from_file: string;
  to_file: string;
  lines: ["-" | "+" | " ", string][];
}

export interface Table {
  columns: string[];
  groups: [string, { label: string; cells: { text: string; alarming: boolean }[] }[]][];
}
