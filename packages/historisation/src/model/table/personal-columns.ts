import type { Column, ComputedColumn } from '@red/core';

/** A column that a load added counts as personal, since no definition has said otherwise. */
export function isPersonal({ personal, undeclared }: Column & { readonly undeclared?: boolean }): boolean {
  return personal || undeclared === true;
}

/** True if the computed column's SQL has the column's name as a word, or uses the whole row, which the views call `v`. */
export function mayRead({ sql }: ComputedColumn, column: string): boolean {
  return /\bv\b(?!"?\s*\.\s*[^\s*])/i.test(sql) || hasWord(sql, column);
}

/** True if SQL has this name as a word, in any case. */
export function hasWord(sql: string, name: string): boolean {
  const word = /[\p{L}\p{N}_]+/gu;
  const words = (text: string): string => ` ${text.toLowerCase().match(word)?.join(' ') ?? ''} `;
  return words(sql).includes(words(name));
}
