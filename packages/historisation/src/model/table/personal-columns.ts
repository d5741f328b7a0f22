import type { Column, ComputedColumn } from '@red/core';

/** Nobody has said of a column that a load added that it is not personal. */
export function isPersonal({ personal, undeclared }: Column & { readonly undeclared?: boolean }): boolean {
  return personal || undeclared === true;
}

/** Its SQL has the name of the column as a word, or takes the whole row, which the views call `v`. */
export function mayRead({ sql }: ComputedColumn, column: string): boolean {
  const words = (text: string): string =>
    ` ${text
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_]+/gu, ' ')
      .trim()} `;
  return /\bv\b(?!"?\s*\.\s*[^\s*])/i.test(sql) || words(sql).includes(words(column));
}
