/** What src/measure/report/html.rs embeds in the page. */

import type { Diff, Figure, FindingView, Recording, Table, TimeSlice } from "#shared/types";

export interface Report {
  result: ScenarioResult;
  /** That it is a lab run, or a model. Empty for any other server. */
  about: string;
  /** For each variant. */
  cards: Card[];
  expectations: {
    variant: string;
    figure: string;
    expected: string;
    measured: string;
    held: boolean | null;
  }[];
  table: Table;
  /** With --baseline. */
  comparison: { caption: string; tables: Table[] } | null;
  /** For each variant. */
  findings: FindingView[][];
  fixes: { fault: string; fix: string; diff: Diff }[];
  /** What the probe's silence does and does not mean. */
  not_found: string[];
}

export interface Card {
  tone: "plain" | "good" | "warn" | "bad";
  outcome: string;
  note: string | null;
  missed: string[];
  /** Only for a step of a check. */
  stalled_percent: Figure;
}

export interface ScenarioResult {
  scenario: string;
  title: string;
  lesson: string;
  passed: boolean;
  valid: boolean;
  /** Only from `check`. */
  verdict?: string;
  errors: string[];
  warnings: string[];
  conclusions: string[];
  what_to_do: string | null;
  started_at: string;
  command: string;
  machine: { starvelab: string; optimized: boolean; os: string; arch: string; cores: Figure };
  variants: VariantResult[];
}

export interface VariantResult extends Recording {
  name: string;
  fix: boolean;
  cpu_percent: Figure;
  duration_s: number;
  from_outside: boolean;
  server_flags: string[] | null;
  loads: LoadResult[];
  metrics: Record<string, { standard: boolean; peak: number }>;
}

export interface LoadResult {
  name: string;
  request: string;
  settings: string;
  failed_percent: Figure;
  served_p50_ms: Figure;
  jobs: { accepted: number; lost: number } | null;
  timeline: TimeSlice[];
}
