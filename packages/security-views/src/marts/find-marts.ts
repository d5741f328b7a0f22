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

/**
 * A mart and all marts that it reads, directly or indirectly. With `'views'`, the search stops at materialised ones.
 */
export function withUpstream(
  marts: readonly StoredMart[],
  mart: StoredMart,
  through: 'all' | 'views' = 'all',
): StoredMart[] {
  const found = new Set([mart]);
  for (const each of found) {
    if (through === 'views' && each !== mart && each.materialised) continue;
    for (const name of each.reads.marts) found.add(requireMart(marts, name));
  }
  return [...found];
}
