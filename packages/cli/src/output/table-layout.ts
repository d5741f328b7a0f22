import stringWidth from 'string-width';
import { describeValue } from './describe-values.js';
import { shortened } from './shortened.js';

const gap = '  ';
/** A value that is cut to fewer columns says too little, so each row is then written as a list instead. */
const minCutWidth = 20;
/** In a pipe nothing is cut, but one long value must not pad every other row. */
const maxPadding = 60;

const widthOf = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));

/** Lays out a table page by page. Columns widen when a later page needs it. */
export class TableLayout {
  hasCut: boolean = false;
  readonly #header: readonly string[];
  #widths: number[];
  #alignsRight: boolean[] | undefined;
  #shown: 'nothing' | 'table' | 'lists' = 'nothing';

  constructor(
    header: readonly string[],
    private readonly terminalWidth: number | undefined,
    private readonly emphasise: (text: string) => string,
  ) {
    this.#header = header.map(describeValue);
    this.#widths = this.#header.map(widthOf);
  }

  page(rows: readonly (readonly unknown[])[]): string {
    if (rows.length === 0) return '';
    const cells = rows.map((row) => row.map(describeValue));
    this.#widths = this.#widths.map((width, column) =>
      cells.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? '')), width),
    );
    this.#alignsRight ??= this.#header.map((_, column) => {
      const filled = cells.map((row) => row[column] ?? '').filter((text) => text !== '' && text !== '∅');
      return filled.length > 0 && filled.every((text) => /^-?\d+(?:[.,]\d+)*$/.test(text));
    });

    const widths = this.#fittedWidths();
    if (!widths) return cells.map((row) => this.#list(row)).join('');
    const lines = cells.map((row) => this.#line(row, widths));
    if (this.#shown === 'nothing') {
      const rule = widths.map((width) => '─'.repeat(width)).join(gap);
      lines.unshift(this.emphasise(this.#line(this.#header, widths)), rule);
    }
    this.#shown = 'table';
    return `${lines.join('\n')}\n`;
  }

  /** Column widths that fit the terminal, with the widest columns cut first. Unset if no table fits. */
  #fittedWidths(): number[] | undefined {
    const upTo = (max: number): number[] => this.#widths.map((width) => Math.min(width, max));
    if (this.terminalWidth === undefined) return upTo(maxPadding);
    for (let max = Math.max(this.terminalWidth, minCutWidth); max >= minCutWidth; max--) {
      const widths = upTo(max);
      if (widths.reduce((sum, width) => sum + width + gap.length, -gap.length) <= this.terminalWidth)
        return widths;
    }
    return undefined;
  }

  #line(cells: readonly string[], widths: readonly number[]): string {
    const padded = widths.map((width, column) => {
      const text = this.#cut(cells[column] ?? '', width);
      const padding = ' '.repeat(Math.max(0, width - widthOf(text)));
      return this.#alignsRight?.[column] ? padding + text : text + padding;
    });
    return padded.join(gap).trimEnd();
  }

  #cut(text: string, width: number): string {
    if (this.terminalWidth === undefined || widthOf(text) <= width) return text;
    this.hasCut = true;
    return shortened(text, width);
  }

  #list(cells: readonly string[]): string {
    const width = Math.max(...this.#header.map(widthOf));
    const lines = this.#header.flatMap((name, column) =>
      cells[column]
        ? `${this.emphasise(name)}${' '.repeat(width - widthOf(name))}${gap}${cells[column]}\n`
        : [],
    );
    const before = this.#shown === 'nothing' ? '' : '\n';
    this.#shown = 'lists';
    return before + lines.join('');
  }
}
