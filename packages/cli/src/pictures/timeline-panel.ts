import type { RowVersion } from '@red/historisation';
import { describeInstant } from '../output/describe-values.js';
import { shortened } from '../output/shortened.js';
import { characterWidth, type Markup, markup } from './markup.js';
import { type Axis, evenAxis, isOpenEnd } from './timeline-axis.js';

/** How a version's values are shown. */
export interface VersionStyle {
  readonly hue: number;
  readonly labels: readonly string[];
  readonly summary: string;
}

export const leftMargin = 190;
const bottomMargin = 72;
const lineHeight = 16;

/** One domain's versions: business time to the right, technical time upwards. */
export function timelinePanel(
  versions: readonly RowVersion[],
  styleOf: (version: RowVersion) => VersionStyle,
): { width: number; height: number; content: Markup } {
  const x = evenAxis(
    versions.flatMap(({ from, to }) => [from, to]),
    { minLength: 600, maxLength: 1200, step: 160, label: 112 },
  );
  const y = evenAxis(
    versions.flatMap(({ knownFrom, knownTo }) => [knownFrom, knownTo]),
    { minLength: 150, maxLength: 720, step: 66, label: 40 },
  );
  const runs = new Map(
    versions.flatMap(({ knownFrom, openedRun, knownTo, closedRun }) => [
      [knownFrom, openedRun],
      [knownTo, closedRun],
    ]),
  );

  const content = markup`<g transform="translate(${leftMargin} 0)">
<rect width="${x.length}" height="${y.length}" fill="url(#no-row)"/>
${versions.map((version) => rectangle(version, styleOf(version), x, y))}<path class="axis" d="M0 0V${y.length}H${x.length}"/>
${x.labelled.map((time) => businessTick(time, x.position(time), y.length))}${y.labelled.map((time) =>
  technicalTick(time, runs.get(time), y.length - y.position(time)),
)}<text class="name" x="${x.length / 2}" y="${y.length + 56}" text-anchor="middle">Business time: when it was true →</text>
<text class="name" transform="translate(${28 - leftMargin} ${y.length / 2}) rotate(-90)" text-anchor="middle">${
    y.length < 260 ? 'Known (UTC) →' : 'Technical time: when it was known (UTC) →'
  }</text>
</g>`;
  return { width: leftMargin + x.length, height: y.length + bottomMargin, content };
}

function rectangle(version: RowVersion, { hue, labels, summary }: VersionStyle, x: Axis, y: Axis): Markup {
  const { from, to, knownFrom, knownTo, statedRun } = version;
  const [left, top] = [x.position(from), y.length - y.position(knownTo)];
  const [width, height] = [x.position(to) - left, y.position(knownTo) - y.position(knownFrom)];
  const inset = Math.min(1, width / 10, height / 10);
  const size = markup`width="${Math.max(width - 2 * inset, 0.2)}" height="${Math.max(height - 2 * inset, 0.2)}"`;
  const until = (time: string): string => (isOpenEnd(time) ? '' : ` to ${time}`);

  return markup`<g class="version hue${hue} ${isOpenEnd(knownTo) ? 'believed' : 'former'}" transform="translate(${left} ${top})">
<title>${summary}
True from ${from}${until(to)}
Known from ${knownFrom}${until(knownTo)}
Stated by run ${statedRun}</title>
<rect x="${inset}" y="${inset}" ${size} rx="${inset * 4}" stroke-width="${inset}"/>${fittedLabels(labels, width, height)}
</g>
`;
}

/** As many labels as fit. In a narrow, tall rectangle they run downwards. */
function fittedLabels(labels: readonly string[], width: number, height: number): Markup[] {
  const isTurned = width < 80 && height > width;
  const [along, across] = isTurned ? [height, width] : [width, height];
  const characters = (along - 18) / characterWidth;
  const maxLines = characters < 4 ? 0 : Math.max(0, Math.floor((across - 1) / lineHeight));
  const lines = labels.slice(0, maxLines);
  const firstLine = 12 + Math.min(9, (across - lines.length * lineHeight) / 2);
  const turn = isTurned && markup` transform="translate(${width} 0) rotate(90)"`;
  return lines.map((label, index) => {
    const text = index === maxLines - 1 && labels.length > maxLines ? `${label} …` : label;
    return markup`<text x="10" y="${firstLine + index * lineHeight}"${turn}>${shortened(text, characters)}</text>`;
  });
}

function businessTick(time: string, x: number, y: number): Markup {
  const [day, clock] = isOpenEnd(time) ? ['open end'] : time.replace(/(?:\.000)?Z$/, '').split('T');
  return markup`<path class="axis" d="M${x} ${y}v5"/><text class="tick" x="${x}" y="${y + 20}" text-anchor="middle">${day}</text>${
    clock && markup`<text class="tick faint" x="${x}" y="${y + 35}" text-anchor="middle">${clock}</text>`
  }
`;
}

function technicalTick(time: string, run: number | undefined, y: number): Markup {
  const label = isOpenEnd(time)
    ? markup`<text class="tick" x="-10" y="${y + 4}" text-anchor="end">now</text>`
    : markup`<text class="tick" x="-10" y="${y - 14}" text-anchor="end">run ${run}</text><text class="tick faint" x="-10" y="${
        y + 1
      }" text-anchor="end">${describeInstant(time)}</text>`;
  return markup`<path class="axis" d="M0 ${y}h-5"/>${label}
`;
}
