/** What src/measure/report/html.rs embeds in the page. */

import type { Figure, FindingView, Moment, Recording } from "#shared/types";

export interface Report {
  result: ScenarioResult;
  table: Table;
  /** For each variant; null where no probe watched it. */
  findings: (FindingView[] | null)[];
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
  conclusions: string[];
  started_at: string;
  command: string;
  machine: { starvelab: string; optimized: boolean; os: string; arch: string; cores: Figure };
  variants: VariantResult[];
}

export interface VariantResult extends Recording {
  name: string;
  cpu_percent: Figure;
  duration_s: number;
  server_flags: string[] | null;
  loads: LoadResult[];
  metrics: Record<string, { standard: boolean; peak: number }>;
  expectations: { figure: string; expected: string; measured: unknown; held: boolean | null }[];
}

export interface LoadResult {
  name: string;
  request: string;
  timeout_ms: number;
  scheduled: number;
  offered_per_s: Figure;
  failed_percent: Figure;
  p50_ms: Figure;
  jobs: { accepted: number; lost: number } | null;
  timeline: Moment[];
}

export interface Table {
  columns: string[];
  groups: [string, { label: string; cells: { text: string; alarming: boolean }[] }[]][];
}
