import type { Remedy } from './remedy.js';
import { codeWording, wordRemedy } from './wording.js';

/** The remedies that the reason of a reject can name. */
export const rejectRemedies = {
  dateFormat: { kind: 'valueFormat', name: 'dateFormat' },
  decimalMark: { kind: 'valueFormat', name: 'decimalMark' },
  nullMarker: { kind: 'valueFormat', name: 'nullMarker' },
  columnDateFormat: { kind: 'columnFormat', name: 'dateFormat' },
  columnNullMarker: { kind: 'columnFormat', name: 'nullMarker' },
  firstYear: { kind: 'columnFormat', name: 'firstYear' },
  precision: { kind: 'columnFormat', name: 'precision' },
  unit: { kind: 'columnFormat', name: 'unit' },
  percent: { kind: 'columnFormat', name: 'percent' },
  trueWords: { kind: 'columnFormat', name: 'trueWords' },
  falseWords: { kind: 'columnFormat', name: 'falseWords' },
} as const satisfies Record<string, Remedy>;

/** Finds the remedies in a reason by their phrases, because a reject is stored with only the text of its reason. */
export function remediesOfReason(reason: string): Remedy[] {
  return Object.values(rejectRemedies).filter((remedy) => reason.includes(wordRemedy(remedy, codeWording)));
}
