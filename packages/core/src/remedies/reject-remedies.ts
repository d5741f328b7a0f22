import type { Remedy } from './remedy.js';
import { codeWording, wordRemedy } from './wording.js';

/** All that the reason of a reject may advise. */
export const rejectRemedies = {
  dateFormat: { kind: 'valueFormat', name: 'dateFormat' },
  decimalMark: { kind: 'valueFormat', name: 'decimalMark' },
  nullMarker: { kind: 'valueFormat', name: 'nullMarker' },
} as const satisfies Record<string, Remedy>;

/** A reject is stored with its reason alone, which is one of a few fixed texts. */
export function remediesOfReason(reason: string): Remedy[] {
  return Object.values(rejectRemedies).filter((remedy) => reason.includes(wordRemedy(remedy, codeWording)));
}
