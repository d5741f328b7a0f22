import type { TableStatus } from '@red/automation';
import { runCounts, runWork } from '../output/describe-runs.js';
import { countOf, describeInstant, formatCount } from '../output/describe-values.js';
import { statusListings } from '../output/status-listings.js';
import { type Markup, markup } from '../pictures/markup.js';
import { lineageGraph } from './lineage-graph.js';
import { lineagePicture } from './lineage-picture.js';
import type { ReportFacts } from './report-facts.js';
import { reportStyle } from './report-style.js';
import { runsChart } from './runs-chart.js';

type Cell = Markup | string | undefined;

const latestRuns = 12;
const maxReasons = 25;

const badge = (state: string): Markup =>
  markup`<span class="badge ${state.replaceAll(' ', '-')}">${state}</span>`;
const name = (text: string | undefined): Markup => markup`<span class="name">${text}</span>`;
const time = (text: string | undefined): Markup => markup`<time>${text}</time>`;

function table(header: readonly string[], rows: readonly (readonly Cell[])[]): Markup {
  return markup`<div class="scrolls"><table>
<tr>${header.map((title) => markup`<th>${title.charAt(0).toUpperCase() + title.slice(1).replaceAll('_', ' ')}</th>`)}</tr>
${rows.map((row) => markup`<tr>${row.map((cell) => markup`<td>${cell}</td>`)}</tr>\n`)}</table></div>`;
}

/** One HTML page that has no script and fetches nothing. */
export function reportPage(facts: ReportFacts): string {
  const { status, runs, tables } = facts;
  return markup`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Warehouse report</title>
${reportStyle}
</head>
<body>
<main>
<h1>Warehouse report</h1>
<p>Made by RED at ${describeInstant(status.at)}, for the business date ${status.businessDate}. Times are in UTC.</p>
${tiles(facts)}
<section id="status"><h2>Status</h2>
${status.tables.length === 0 ? markup`<p>There are no tables yet.</p>` : statusTables(facts)}</section>
<section id="runs"><h2>Runs over time</h2>
${runs.length === 0 ? markup`<p>Nothing has run yet.</p>` : [runsChart(runs), runsTable(facts)]}</section>
<section id="rejects"><h2>Rejects by reason</h2>
${facts.rejects.length === 0 ? markup`<p>There are no open rejects.</p>` : rejectsTable(facts)}</section>
<section id="lineage"><h2>Lineage</h2>
${tables.length === 0 ? markup`<p>Sources, tables and marts will appear here.</p>` : lineagePicture(lineageGraph(facts))}</section>
</main>
</body>
</html>
`.text;
}

function tiles({ status, runs, hasOlderRuns, rejects }: ReportFacts): Markup {
  const all = new Set(status.tables.map((each) => each.table)).size;
  const behind = new Set(
    status.tables.filter(({ state }) => state !== 'up to date').map((each) => each.table),
  ).size;
  const stopped = runs.filter((run) => run.status === 'failed' || run.status === 'held').length;
  const rejected = rejects.reduce((sum, { count }) => sum + count, 0);
  const total = (count: (table: TableStatus) => number): number =>
    status.tables.reduce((sum, table) => sum + count(table), 0);
  const concerns: [count: number, label: string][] = [
    [total(({ warnings }) => warnings), 'warnings of the latest loads'],
    [total(({ missingReferences }) => missingReferences), 'missing references'],
    [status.marts.filter(({ state }) => state === 'stale').length, 'stale marts'],
    [total(({ unloadedFiles }) => unloadedFiles), 'unloaded files'],
  ];
  const tile = (value: string, label: string, tone: string | false): Markup =>
    markup`<div><b class="${tone}">${value}</b>${label}</div>`;
  return markup`<div class="tiles">${[
    tile(`${all - behind} of ${all}`, 'tables up to date', behind > 0 ? 'late' : all > 0 && 'done'),
    tile(formatCount(runs.length), hasOlderRuns ? 'latest runs; older ones are left out' : 'runs', false),
    tile(formatCount(stopped), 'of them failed or held', stopped > 0 && 'failed'),
    tile(formatCount(rejected), 'open rejects', rejected > 0 && 'held'),
    ...concerns
      .filter(([count]) => count > 0)
      .map(([count, label]) => tile(formatCount(count), label, 'late')),
  ]}</div>`;
}

function statusTables({ status }: ReportFacts): Markup[] {
  return statusListings(status).map(({ header, rows }, index) => {
    const cell = (value: string | undefined, column: number): Cell => {
      if (header[column] === 'state') return badge(value as string);
      return /^[\d :-]+$/.test(value ?? '') ? time(value) : name(value);
    };
    const cells = rows.map((row) => row.map(cell));
    return markup`${index > 0 && markup`<br>`}${table(header, cells)}`;
  });
}

function runsTable({ runs }: ReportFacts): Markup {
  const rows = runs
    .slice(0, latestRuns)
    .map((run) => [
      ...[String(run.id), badge(run.status), time(describeInstant(run.startedAt)), name(run.table)],
      ...[time(run.businessDate), name(runWork(run)), runCounts(run)],
    ]);
  return markup`<h3>The latest</h3>${table(['run', 'status', 'started', 'table', 'date', 'work', 'records'], rows)}`;
}

function rejectsTable({ rejects }: ReportFacts): Markup {
  const maxCount = rejects[0]?.count ?? 1;
  const rows = rejects
    .slice(0, maxReasons)
    .map(({ table, column, code, reason, count }) => [
      markup`<span class="share"><i style="width: ${(count / maxCount) * 130}px"></i>${formatCount(count)}</span>`,
      ...[name(table), name(column), code, reason],
    ]);
  const rest = rejects.length - rows.length;
  return markup`${table(['records', 'table', 'column', 'code', 'the first of them'], rows)}${
    rest > 0 && markup`<p>And ${countOf(rest, 'rarer reason')}.</p>`
  }`;
}
