import truncate from 'cli-truncate';
import stringWidth from 'string-width';
import { printable } from './printable.js';

/** Printable text that is at most `maxWidth` columns wide. It ends in … if it was cut. */
export function shortened(text: string, maxWidth: number): string {
  const width = Math.floor(maxWidth);
  // Measuring is slow, so long text is cut roughly first. A character seldom has more than 16 code units.
  const start = printable(text.length > width * 16 ? `${text.slice(0, width * 16)}…` : text);
  const cut = truncate(start, width);
  // `truncate` keeps a wide character of which only half fits.
  return stringWidth(cut) > width ? truncate(start, width - 1) : cut;
}
