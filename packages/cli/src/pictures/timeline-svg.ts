import type { Table } from '@red/core';
import type { RowVersion } from '@red/historisation';
import { describeRow } from '../output/describe-values.js';
import { exactJson } from '../output/exact-json.js';
import { shortened } from '../output/shortened.js';
import { type Markup, markup, monospace, sansSerif } from './markup.js';
import { leftMargin, timelinePanel, type VersionStyle } from './timeline-panel.js';

/**
 * For each hue: the fill of a version that is believed now, the fill of one that was believed earlier, and the outline.
 */
const palette = [
  ['#a9cdf7', '#e3effd', '#3b7dc9'],
  ['#fbcd8f', '#feefda', '#cc7d12'],
  ['#a3dfbb', '#e1f5e9', '#2f9459'],
  ['#d5bdf5', '#f1e9fc', '#8657c9'],
  ['#f7b4bd', '#fde6e9', '#cb4c5e'],
  ['#9cdfe3', '#def5f6', '#23919a'],
  ['#e3dc8a', '#f6f4d8', '#938a1c'],
] as const;

const style = markup`<style>
text { font: 12px ${sansSerif}; fill: #1f2933 }
.title { font: 600 16px ${monospace} }
.name, .faint { fill: #5f6b7a }
.axis { fill: none; stroke: #8793a1 }
.version text { font-family: ${monospace} }
.former text { fill: #52606d }
.former rect { stroke-dasharray: 4 3 }
${palette.map(([believed, , outline], hue) => markup`.hue${hue} rect { fill: ${believed}; stroke: ${outline} }\n`)}${palette.map(
  ([, former], hue) => markup`.hue${hue}.former rect { fill: ${former} }\n`,
)}</style>`;

const legend = markup`<g transform="translate(${leftMargin} 50)">
<rect width="22" height="13" rx="3" fill="#c3ccd6" stroke="#5f6b7a"/><text x="29" y="11">believed now</text>
<rect x="130" width="22" height="13" rx="3" fill="#eef1f4" stroke="#5f6b7a" stroke-dasharray="4 3"/><text x="159" y="11">believed earlier</text>
<rect x="275" width="22" height="13" fill="url(#no-row)"/><text x="304" y="11">no row</text>
<text class="faint" x="375" y="11">The axes are not to scale.</text>
</g>`;

/** Draws each version of a key as a rectangle on the two time axes. Equal rows have the same colour. */
export function timelineSvg(
  table: Table,
  key: Record<string, unknown>,
  versions: readonly RowVersion[],
): string {
  const styleOf = versionStyles(table, versions);
  const domains = [...new Set(versions.map(({ domain }) => domain))];
  const panels: Markup[] = [];
  let [width, height] = [0, 86];
  for (const domain of domains) {
    const ofDomain = versions.filter((version) => version.domain === domain);
    const panel = timelinePanel(ofDomain, styleOf);
    const heading =
      table.domains.length > 1 &&
      markup`<text x="${leftMargin}" y="-10">Domain ${shortened(domain, 45)}</text>`;
    if (heading) height += 24;
    panels.push(markup`<g transform="translate(0 ${height})">${heading}${panel.content}</g>
`);
    [width, height] = [Math.max(width, panel.width + 56), height + panel.height];
  }

  const title = `${table.name} · ${describeRow(key)}`;
  return markup`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>The versions of ${title}</title>
${style}
<pattern id="no-row" width="7" height="7" patternUnits="userSpaceOnUse" patternTransform="rotate(45)"><path d="M1 0v7" stroke="#dde2e8" stroke-width="1.5"/></pattern>
<rect width="${width}" height="${height}" rx="8" fill="#fff"/>
<text class="title" x="${leftMargin}" y="34">${shortened(title, (width - leftMargin - 20) / 9.8)}</text>
${legend}
${panels}</svg>
`.text;
}

/** A rectangle has little room, so it names only the columns that differ between versions, if any do. */
function versionStyles(table: Table, versions: readonly RowVersion[]): (version: RowVersion) => VersionStyle {
  const all = table.columns.map(({ name }) => name);
  const varying = all.filter((name) => new Set(versions.map(({ row }) => exactJson([row[name]]))).size > 1);
  const shown = varying.length > 0 ? varying : all.filter((name) => !table.key.includes(name));
  const order = new Map<string, number>();
  return ({ row }) => {
    const identity = exactJson(row);
    if (!order.has(identity)) order.set(identity, order.size);
    return {
      hue: (order.get(identity) as number) % palette.length,
      labels: shown.map((name) => describeRow(row, [name])),
      summary: shortened(describeRow(row, shown), 300),
    };
  };
}
