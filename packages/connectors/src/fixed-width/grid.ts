import stringWidth from 'string-width';

export const widthUnits = ['characters', 'display', 'bytes'] as const;
export type WidthUnit = (typeof widthUnits)[number];

/** A line with one character for each position. */
export interface Grid {
  /** Has a space where the line is blank. */
  readonly marks: string;
  /** The line's own text between two positions. Undefined if either is within a character. */
  slice(from: number, to: number): string | undefined;
}

const notPlain = /[^ -~]/;

/** True if the line is the same in every unit. */
export const isPlain = (line: string): boolean => !notPlain.test(line);

const notNarrow = /[^ -~\xae-\u02ff]/;

/** True if each of the line's characters takes one position in these units. Such a line is its own grid. */
export function isOwnGrid(line: string, units: readonly WidthUnit[]): boolean {
  return !(units.includes('bytes') ? notPlain : notNarrow).test(line);
}

const displayWidths = new Map<string, number>();

function widthOf(character: string, unit: WidthUnit, position: number): number {
  if (unit === 'display' && character === '\t') return 8 - (position % 8);
  if (unit === 'characters' || character < '\x80') return 1;
  if (unit === 'bytes') return Buffer.byteLength(character);
  if (!displayWidths.has(character)) displayWidths.set(character, stringWidth(character));
  return displayWidths.get(character) as number;
}

export function gridOf(line: string, unit: WidthUnit): Grid {
  if (isOwnGrid(line, [unit])) return { marks: line, slice: (from, to) => line.slice(from, to) };
  // For each position, the index at which its character begins, or -1.
  const indexes: number[] = [];
  let [marks, index] = ['', 0];
  for (const character of line) {
    // Text that is copied from a web page is padded with no-break spaces.
    const isBlank = character === ' ' || character === '\t' || character === '\xa0';
    for (let part = 0, width = widthOf(character, unit, indexes.length); part < width; part++) {
      indexes.push(part === 0 || isBlank ? index : -1);
      marks += isBlank ? ' ' : 'x';
    }
    index += character.length;
  }
  return {
    marks,
    slice(from, to) {
      const [start, end] = [from === 0 ? 0 : (indexes[from] ?? line.length), indexes[to] ?? line.length];
      return start < 0 || end < 0 ? undefined : line.slice(start, end);
    },
  };
}
