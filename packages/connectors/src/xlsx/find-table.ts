import type { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { fileError } from '../files/file-error.js';
import { checkNames, headerNames } from '../layout/check-header.js';
import { chooseByNames, chooseHeader, type ExpectedColumns, maxTopRows } from '../layout/choose-header.js';
import { closeRivals } from '../layout/close-rivals.js';
import { joinHeaderRows } from '../layout/header-rows.js';
import type { TopRow } from '../layout/top-row.js';
import type { Sheet } from './open-workbook.js';
import { isBlank, type SheetRow } from './read-sheet.js';
import type { XlsxOptions } from './xlsx-options.js';

export interface SheetTable {
  readonly header: readonly string[];
  /** The number of empty columns to the left of the table. */
  readonly margin: number;
  readonly records: readonly SheetRow[];
}

interface Candidate {
  readonly all: readonly SheetRow[];
  readonly rows: readonly TopRow[];
}

/** Finds the sheet, and the header in it. */
export async function findTable(
  sheets: readonly Sheet[],
  options: XlsxOptions,
  expected: ExpectedColumns | undefined,
): Promise<SheetTable> {
  const { fileName, headerRows = 1 } = options;
  const candidate = await chooseSheet(sheets, options, expected);
  const { all = [] } = candidate ?? {};
  const choice = candidate && !options.header && chooseHeader([candidate], options, expected);
  if (!choice) {
    checkNames(options.header ?? [], { fileName }, expected);
    return { header: options.header ?? [], margin: marginOf(all), records: all };
  }
  const line = choice.header.start;
  const table = all.filter((row) => row.line >= line);
  const margin = marginOf(table);
  const top = table.slice(0, headerRows).map((row) => topRow(row, margin, 0, choice.header.afterBlank));
  const [header] = headerRows > 1 ? joinHeaderRows(top, headerRows, expected) : top;
  const names = headerNames({ ...choice, header: header as TopRow }, { fileName, line }, expected, options);
  return { header: names, margin, records: table.slice(headerRows) };
}

async function chooseSheet(
  sheets: readonly Sheet[],
  { sheet: wanted, skipLines = 0, fileName }: XlsxOptions,
  expected: ExpectedColumns | undefined,
): Promise<Candidate | undefined> {
  const invalidSheet = (problem: string): RedError => {
    const names = sheets.map(({ name }) => JSON.stringify(name)).join(', ');
    const advice = advise`Set ${remedy.option('sheet')} to one of ${names}`;
    return fileError('INVALID_SHEET', { fileName }, problem, advice);
  };
  const eligible = sheets.filter(({ name, hidden }, index) =>
    wanted === undefined ? !hidden : wanted === name || wanted === index + 1,
  );
  if (eligible.length === 0) throw invalidSheet('it has no such sheet');

  const candidates: Candidate[] = [];
  for (const sheet of eligible) {
    const all = (await sheet.rows()).filter(({ line }) => line > skipLines);
    if (all.length > 0) candidates.push({ all, rows: topOf(all) });
  }
  if (candidates.length <= 1) return candidates[0];
  const scoreOf = (candidate: Candidate): number =>
    (expected && chooseByNames([candidate], expected)?.score) ?? 0;
  const [best, rival] = closeRivals(candidates, scoreOf);
  if (!best || rival) throw invalidSheet('more than one sheet could hold the table');
  return best;
}

function topOf(all: readonly SheetRow[]): TopRow[] {
  const top = all.slice(0, maxTopRows);
  // A title may begin further left than the table, so rows with one cell do not count for the margin.
  const margin = marginOf(top.filter(({ cells }) => cells.filter((cell) => !isBlank(cell)).length > 1));
  const length = Math.max(...top.map(({ cells }) => cells.length)) - margin;
  return top.map((row, index) => topRow(row, margin, length, row.line > (top[index - 1]?.line ?? 0) + 1));
}

function topRow({ line, cells }: SheetRow, margin: number, padTo: number, afterBlank: boolean): TopRow {
  const length = Math.max(padTo, cells.length - margin);
  const texts = Array.from({ length }, (_, column) => {
    const cell = cells[margin + column] ?? '';
    return typeof cell === 'object' ? cell['#error'] : String(cell);
  });
  const width = Math.max(1, texts.findLastIndex((text) => !isBlank(text)) + 1);
  return { start: line, cells: texts, width, afterBlank };
}

function marginOf(rows: readonly SheetRow[]): number {
  const firstFilled = rows.map(({ cells }) => cells.findIndex((cell) => !isBlank(cell)));
  return firstFilled.reduce((least, column) => Math.min(least, column), firstFilled[0] ?? 0);
}
