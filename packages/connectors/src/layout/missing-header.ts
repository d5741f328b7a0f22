import type { TopRow } from './top-row.js';

const hasDigit = (cell: string): boolean => /\d/.test(cell);
const hasLetter = (cell: string): boolean => /\p{L}/u.test(cell);

/** A few codes may be in order by accident. */
const minSortedCodes = 10;

/**
 * Whether the row that would be the header is the first record of a file without one: a cell is like the values below
 * it, and no cell is a word above numbers.
 */
export function looksLikeRecord(rows: readonly TopRow[], header: TopRow): boolean {
  const cells = header.cells.slice(0, header.width).map((cell) => cell.trim());
  // Joined files repeat their header.
  const below = rows.filter((row) => row.start > header.start && `${row.cells}` !== `${header.cells}`);
  const columns = cells
    .map((cell, index) => ({ cell, values: below.flatMap((row) => row.cells[index]?.trim() || []) }))
    .filter(({ cell, values }) => cell !== '' && values.length > 0);
  return (
    !numbersColumns(cells) &&
    columns.some(({ cell, values }) => isLikeValues(cell, values)) &&
    !columns.some(({ cell, values }) => !values.includes(cell) && isWordAboveNumbers(cell, values))
  );
}

/** As in `item,1,2,3`, or the `,0,1,2` that pandas writes. */
function numbersColumns([, ...names]: readonly string[]): boolean {
  const first = Number(names[0]);
  return names.length > 2 && names.every((name, index) => name === String(first + index));
}

function isLikeValues(cell: string, values: readonly string[]): boolean {
  if (values.filter((value) => value === cell).length > 1) return true;
  if (!hasDigit(cell)) return beginsSortedCodes([cell, ...values]);
  const alike = values.filter((value) => shapeOf(value) === shapeOf(cell));
  // A name such as `md5` has the shape of many codes, but not their length.
  const fitsLength = !hasLetter(cell) || alike.some((value) => value.length === cell.length);
  return alike.length * 2 > values.length && fitsLength;
}

/** Years have a shape of their own, because they often name columns of numbers. */
function shapeOf(cell: string): string {
  if (/^(?:19|20)\d\d$/.test(cell)) return 'year';
  if (/^[-+]?[\d.,]+$/.test(cell)) return 'number';
  return cell.replace(/[\p{L}\d]+/gu, (word) => (hasDigit(word) ? '0' : 'a')).replaceAll('+', '-');
}

/** As in `AD`, `AE`, `AF`. */
function beginsSortedCodes(codes: readonly string[]): boolean {
  const follows = (code: string, before: string = code): boolean =>
    /^[A-Z]+$/.test(code) && code.length === before.length && code >= before;
  return new Set(codes).size >= minSortedCodes && codes.every((code, at) => follows(code, codes[at - 1]));
}

function isWordAboveNumbers(cell: string, values: readonly string[]): boolean {
  const isWord = hasLetter(cell) && !hasDigit(cell) && !/^(?:\\N|N\/?A|NaN|null)$/i.test(cell);
  const numbers = values.filter((value) => hasDigit(value) && !hasLetter(value));
  return isWord && numbers.length >= values.length * 0.9;
}
