import truncate from 'cli-truncate';
import stringWidth from 'string-width';
import { printable } from './printable.js';

/** Printable text of at most this many columns, which ends in … if it is cut. */
export function shortened(text: string, room: number): string {
  const width = Math.floor(room);
  // Measuring is slow, and a character is seldom made of more code units than this.
  const start = printable(text.length > width * 16 ? `${text.slice(0, width * 16)}…` : text);
  const cut = truncate(start, width);
  // It keeps a wide character of which only half fits.
  return stringWidth(cut) > width ? truncate(start, width - 1) : cut;
}
