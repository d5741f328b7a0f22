import type { RunInfo, RunStatus } from '@red/registry';
import { scaleLinear, scaleUtc } from 'd3-scale';
import { describeInstant, formatCount } from '../output/describe-values.js';
import { type Markup, markup } from '../pictures/markup.js';

/** In the order in which they are stacked, from the bottom up. */
const statuses: readonly RunStatus[] = ['done', 'skipped', 'reversed', 'running', 'held', 'failed'];
const [width, height, left, top, bottom] = [1040, 230, 46, 12, 204];
/** A date at the very end of the axis sticks out by half its width. */
const right = width - 48;
const minute = 60_000;

/** A bar chart of the runs that started in each period, stacked by status. */
export function runsChart(runs: readonly RunInfo[]): Markup {
  const starts = runs.map(({ startedAt }) => Date.parse(startedAt));
  const last = Math.max(...starts);
  const first = Math.min(...starts, last - 30 * minute);
  // A margin of more than a bar on either side, so that every run lies between two edges.
  const margin = (last - first) / 20;
  const x = scaleUtc([first - margin, last + margin], [left, right]);
  const edges = x.ticks(60);

  const bars = edges.slice(1).map((end, index) => {
    const start = edges[index] as Date;
    const within = runs.filter((_, run) => Number(starts[run]) >= +start && Number(starts[run]) < +end);
    return { start, end, within };
  });
  const y = scaleLinear([0, Math.max(4, ...bars.map(({ within }) => within.length))], [bottom, top]).nice(4);

  function bar({ start, end, within }: (typeof bars)[number]): Markup[] {
    let below = 0;
    return tally(within).map(([status, count]) => {
      below += count;
      const barHeight = Math.max(1, y(0) - y(count));
      return markup`<rect class="${status}" data-runs="${count}" x="${x(start) + 1}" y="${y(below)}" width="${x(end) - x(start) - 2}" height="${barHeight}"><title>${formatCount(count)} ${status}, from ${describeInstant(start.toISOString())}</title></rect>`;
    });
  }

  const label = x.tickFormat(8, last - first > 6 * 1440 * minute ? '%Y-%m-%d' : '%b %d %H:%M');
  const gridLine = (count: number): Markup =>
    markup`<path class="grid" d="M${left} ${y(count)}H${right}"/><text x="${left - 8}" y="${y(count) + 4}" text-anchor="end">${formatCount(count)}</text>`;
  return markup`<div class="scrolls"><svg class="chart" viewBox="0 0 ${width} ${height}" role="img" aria-label="Runs over time">
${y.ticks(4).filter(Number.isInteger).map(gridLine)}
${x.ticks(8).map((time) => markup`<path class="grid" d="M${x(time)} ${bottom}v5"/><text x="${x(time)}" y="${bottom + 20}" text-anchor="middle">${label(time)}</text>`)}
${bars.map(bar)}
</svg></div>
<p class="legend">${tally(runs).map(([status, count]) => markup`<span><i class="${status}"></i>${formatCount(count)} ${status}</span>`)}</p>`;
}

function tally(runs: readonly RunInfo[]): [RunStatus, number][] {
  return statuses
    .map((status): [RunStatus, number] => [status, runs.filter((run) => run.status === status).length])
    .filter(([, count]) => count > 0);
}
