/** The events of /live/events, which src/app/live/feed.rs sends. Times are seconds since the epoch. */

import type { ByState, FindingView, Mark, Sample, Source, Table, TimeSlice } from "#shared/types";

export interface Events {
  lab: Catalogue;
  status: Status;
  load: { moments?: [string, TimeSlice][]; mark?: Mark; "not-sent"?: string };
  played: { summary: Table; figures: Table };
  clock: number;
  executor: string;
  workers: { at_s: number; pools: Record<string, ByState> };
  sample: {
    sample: Sample | null;
    own_metrics: string[];
    pools: Record<string, ByState>;
    findings: FindingView[];
    notes: { kind: string; summary: string }[];
    limits: string[];
  };
}

export interface Catalogue {
  subject_port: number;
  needs_token: boolean;
  executor: string;
  styles: VariantOffer[];
  max_rate: number;
  max_latency_ms: number;
  scenarios: Offer[];
}

export interface Offer {
  name: string;
  title: string;
  lesson: string;
  variants: VariantOffer[];
}

export interface VariantOffer {
  name: string;
  flags: string[];
  fix: string | null;
  source: Source | null;
  diff: Diff | null;
}

export type Choice =
  { scenario: string; variant: string } | { style: string; rate: number; latency_ms: number };

export interface Play {
  choice: Choice;
  ends_at_s: number;
}

export interface Status {
  play: Play | null;
  running: boolean;
  error: string | null;
}

/** From /live/work: see src/app/long_requests/work.rs. */
export interface WorkState {
  status: string;
  steps_done: number;
  attempts: number;
  setbacks: string[];
  error: string | null;
  ended_s_ago: number | null;
  is_settled: boolean;
}
