import { countOf } from './describe-values.js';
import type { Output } from './output.js';

/** Tells that a CSV output differs from the stored values, if it does. */
export function sayGuarded(output: Output, count: number): void {
  if (count === 0) return;
  output.say(
    `An apostrophe was put before ${countOf(count, 'value')} that a spreadsheet would take for a formula. ` +
      'For a file that a program reads, pass --exact.',
  );
}
