import { fileError } from '../files/file-error.js';
import { type Calculation, isCalculated } from './calculation.js';
import { isoCell } from './iso-cell.js';
import type { NumberFormat } from './number-formats.js';
import { isTrue, RichText, unescaped, type XmlListener } from './read-xml.js';

/** An error cell, such as `#DIV/0!`, is an object. A load rejects it in a column of any type. */
export type Cell = string | number | boolean | null | { readonly '#error': string };

export interface SheetRow {
  readonly line: number;
  /** With holes where cells are empty. */
  readonly cells: (Cell | undefined)[];
}

export interface Workbook {
  readonly strings: readonly string[];
  readonly formats: (NumberFormat | undefined)[];
  readonly calculation: Calculation;
  readonly fileName: string | undefined;
}

const maxCells = 50_000_000;
const notCalculated = { '#error': 'not calculated' };

export const isBlank = (cell: Cell | undefined): boolean =>
  cell === undefined || cell === null || (typeof cell === 'string' && cell.trim() === '');

/** The rows of a sheet that are not blank. */
export async function readSheet(
  read: (listener: XmlListener) => Promise<void>,
  { strings, formats, calculation, fileName }: Workbook,
): Promise<SheetRow[]> {
  const rows: SheetRow[] = [];
  const merged: string[] = [];
  const rich = new RichText();
  let row: SheetRow = { line: 0, cells: [] };
  let cell = { column: -1, type: 'n', style: 0, hasFormula: false, text: undefined as string | undefined };
  let cellCount = 0;
  /** By column, the last line that an array formula fills. Only its first cell holds the formula. */
  const arrayEnds: number[] = [];
  /** Formulas' cells with 0 or empty text. Whether that is a real result is known only at the end of the sheet. */
  const placeholders: [cells: SheetRow['cells'], column: number][] = [];
  let isPending = false;

  function count(cells: number): void {
    cellCount += cells;
    if (cellCount <= maxCells) return;
    const problem = `the sheet spans more than ${maxCells} cells`;
    throw fileError('LIMIT_EXCEEDED', { fileName }, problem, 'Export it as CSV');
  }

  function value(): Cell {
    const { type, style, column } = cell;
    const text = type === 'inlineStr' ? rich.take() : cell.text;
    const isResult = cell.hasFormula || row.line <= (arrayEnds[column] ?? 0);
    if (isResult && !isCalculated(calculation, type, text)) return notCalculated;
    if (isResult && !isCalculated('pending', type, text)) placeholders.push([row.cells, column]);
    if (!text) return null;
    if (type === 'inlineStr') return text;
    if (type === 'str') return unescaped(text);
    if (type === 'e') return { '#error': text };
    if (type === 'b') return isTrue(text);
    if (type === 'd') return isoCell(text);
    const number = Number(text);
    const result = type === 's' ? strings[number] : (formats[style]?.(number) ?? number);
    if (result === undefined || !Number.isFinite(number))
      throw new Error(`Row ${row.line} has a broken cell`);
    return result === '' ? null : result;
  }

  function noteArrayFormula(range: string | undefined): void {
    const last = range?.split(':')[1];
    if (!last) return;
    const end = columnOf(last);
    count(Math.max(0, end - cell.column));
    for (let column = cell.column; column <= end; column++) arrayEnds[column] = Number(/\d+/.exec(last)?.[0]);
  }

  await read({
    open(name, attribute) {
      if (name === 'c') {
        const address = attribute('r');
        const column = address ? columnOf(address) : cell.column + 1;
        const type = attribute('t') ?? 'n';
        cell = { column, type, style: Number(attribute('s') ?? 0), hasFormula: false, text: undefined };
      } else if (name === 'row') {
        row = { line: Number(attribute('r') ?? row.line + 1), cells: [] };
        cell.column = -1;
      } else if (name === 'f') {
        cell.hasFormula = true;
        if (attribute('t') === 'array') noteArrayFormula(attribute('ref'));
      } else if (name === 'sheetCalcPr') isPending = isTrue(attribute('fullCalcOnLoad'));
      else if (name === 'mergeCell') merged.push(attribute('ref') ?? '');
      else rich.open(name);
    },
    close(name, text) {
      if (name === 'v') cell.text = text;
      else if (name === 'c') {
        const content = value();
        if (content !== null) row.cells[cell.column] = content;
      } else if (name === 'row') {
        count(row.cells.length);
        if (!row.cells.every(isBlank)) rows.push(row);
      } else rich.close(name, text);
    },
  });

  if (isPending) for (const [cells, column] of placeholders) cells[column] = notCalculated;

  // The value of a merged cell is copied down to each of its rows.
  const byLine = new Map(merged.length > 0 ? rows.map(({ line, cells }) => [line, cells]) : []);
  for (const range of merged) {
    const [top = 0, bottom = 0] = range.match(/\d+/g)?.map(Number) ?? [];
    const column = columnOf(range);
    const shared = byLine.get(top)?.[column];
    count(Math.max(0, bottom - top));
    for (let line = top + 1; line <= bottom && shared !== undefined; line++) {
      const cells = byLine.get(line);
      if (cells) cells[column] = shared;
    }
  }
  return rows;
}

/** The column of a cell's address: 0 for `A1`, 1 for `B7`. */
function columnOf(address: string): number {
  let column = 0;
  for (let index = 0; address.charCodeAt(index) >= 65; index++)
    column = column * 26 + (address.charCodeAt(index) & 31);
  if (column < 1 || column > 16_384) throw new Error('A cell has a broken address');
  return column - 1;
}
