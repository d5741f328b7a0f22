import { type ByteBlock, type FieldFinder, FoundFields, fieldKinds } from '@red/core/internal';
import type { Columns, Span } from './cut-line.js';

const space = 0x20;

/** Finds what `cutLine` gives, in the bytes of a line of printable ASCII whose values keep to their columns. */
export function alignedFinder(columns: Columns, nullMarker: string | undefined): FieldFinder | undefined {
  if (columns.kind !== 'gaps' && columns.kind !== 'spans') return undefined;
  const open = Number.MAX_SAFE_INTEGER;
  const spans: readonly Span[] =
    columns.kind === 'spans'
      ? columns.spans
      : [[0, 0], ...columns.gaps].map(
          (before, column): Span => [before[1] as number, columns.gaps[column]?.[0] ?? open],
        );
  const blanks: readonly Span[] =
    columns.kind === 'gaps' ? columns.gaps : columns.isClosed ? [[spans.at(-1)?.[1] ?? 0, open]] : [];
  const found = new FoundFields(spans.length);
  const marker = Buffer.from(nullMarker ?? '');

  function find({ bytes }: ByteBlock, start: number, end: number): boolean {
    for (let at = start; at < end; at++)
      if (((bytes[at] as number) - space) >>> 0 > 0x7e - space) return false;
    for (const [from, to] of blanks)
      for (let at = start + from, stop = Math.min(start + to, end); at < stop; at++)
        if (bytes[at] !== space) return false;
    for (let place = 0; place < spans.length; place++) {
      const span = spans[place] as Span;
      let [first, last] = [Math.min(start + span[0], end), Math.min(start + span[1], end)];
      while (first < last && bytes[first] === space) first++;
      while (first < last && bytes[last - 1] === space) last--;
      const isNull =
        first === last || (last - first === marker.length && marker.compare(bytes, first, last) === 0);
      found.set(place, isNull ? fieldKinds.null : fieldKinds.bare, first, last);
    }
    return true;
  }
  return { found, find };
}
