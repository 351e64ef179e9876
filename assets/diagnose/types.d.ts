/** What src/app/diagnose/ gives the page. */

import type { ByState, FindingView } from "#shared/types";

export interface Report {
  pid: number;
  name: string;
  verdict: "nothing-found" | "findings" | "cannot-judge";
  without_findings: string | null;
  findings: FindingView[];
  notes: string[];
  observed: string[];
  threads: string[];
  limits: string[];
  /** In a file: when it was written. */
  at?: string;
  /** On the live page: the findings that ended last. */
  earlier?: string[];
}

export interface Events {
  report: Report;
  workers: { at_s: number; pools: Record<string, ByState> };
}
