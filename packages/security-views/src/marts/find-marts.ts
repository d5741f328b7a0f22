import { RedError } from '@red/core';
import { advise, remedy } from '@red/core/internal';
import type { StoredMart } from '@red/historisation/internal';

export function requireMart(marts: readonly StoredMart[], name: string): StoredMart {
  const mart = marts.find((each) => each.name === name);
  if (mart) return mart;
  throw new RedError(
    'MART_NOT_FOUND',
    advise`The warehouse has no mart ${JSON.stringify(name)}. Nothing was changed. Define it first, and use ${remedy.call('applyMarts')}.`,
  );
}

/** A mart with the marts that it reads, at any remove. With `'views'`, the search ends at materialised ones. */
export function withUpstream(
  marts: readonly StoredMart[],
  mart: StoredMart,
  through: 'all' | 'views' = 'all',
): StoredMart[] {
  const reached = new Set([mart]);
  for (const each of reached) {
    if (through === 'views' && each !== mart && each.materialised) continue;
    for (const name of each.reads.marts) reached.add(requireMart(marts, name));
  }
  return [...reached];
}
