import type { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import { type FileLocation, fileError } from '../files/file-error.js';
import { afterLineEnd, lineEnd } from '../files/lines.js';

/** True for a line such as `# note` or `## note`. One such as `#12,Ann` is more likely a record. */
export function looksLikeComment(text: string, start: number): boolean {
  return /^#(?:[ #\r\n]|$)/.test(text.slice(start, start + 2));
}

/** Passes the comments at the top of a file, except the last, which may be the header. */
export function lastLeadingComment(text: string, from: number): number {
  let last = from;
  for (let start = from; start < text.length; start = afterLineEnd(text, lineEnd(text, start))) {
    if (looksLikeComment(text, start)) last = start;
    else if (lineEnd(text, start) > start) break;
  }
  return last;
}

export function undeclaredComment(location: FileLocation): RedError {
  const advice = advise`Set ${remedy.option('comment')} to '#' to leave such lines out, or set ${remedy.option('comment', false)} if they are records`;
  return fileError('INVALID_CSV', location, 'the line looks like a comment', advice);
}
