// Pieces of PromQL. Each adds up across the chosen instances, or across k6's runners.

/**
 * A metric of the instances that the dashboard's variables choose.
 * @param {string} metric
 * @param {string[]} matchers
 */
export function chosen(metric, ...matchers) {
  return `${metric}{${['job=~"$job"', 'instance=~"$instance"', ...matchers].join(", ")}}`;
}

/**
 * @param {string} series
 * @param {string} [by]
 */
export function sum(series, by) {
  return by ? `sum by (${by}) (${series})` : `sum(${series})`;
}

/**
 * @param {string} counter
 * @param {string} [by]
 */
export function perSecond(counter, by) {
  return sum(`rate(${counter}[$__rate_interval])`, by);
}

/**
 * A percentile of the last few seconds. `by` must hold `le`, unless the histogram is native.
 * @param {number} rank
 * @param {string} histogram
 * @param {string} [by]
 */
export function percentile(rank, histogram, by) {
  return `histogram_quantile(${rank / 100}, ${perSecond(histogram, by)})`;
}

/**
 * The share of k6's calls that failed. Until one has, there is no series of failures to divide.
 * @param {string} [by]
 */
export function failedShare(by) {
  const all = perSecond("k6_calls_total", by);
  return `(${perSecond('k6_calls_total{outcome!="ok"}', by)} or 0 * ${all}) / ${all}`;
}
