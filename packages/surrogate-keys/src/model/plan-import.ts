import { RedError } from '@red/core';
import type { GeneratorState, Mapping, UidRange } from './key-map.js';

/** What the domain holds. The lists follow the order of the mappings to import. */
interface ImportFacts extends GeneratorState {
  readonly uidOfKey: readonly (number | undefined)[];
  readonly keyOfUid: readonly (string | undefined)[];
}

interface ImportPlan {
  readonly added: Mapping[];
  /** The numbers that the generator must pass over, if any. */
  readonly skip: UidRange | undefined;
}

/** Refuses the whole import if one mapping would change a key's UID or give a UID out twice. */
export function planImport(domain: string, mappings: readonly Mapping[], facts: ImportFacts): ImportPlan {
  const uidByKey = new Map<string, number>();
  const taken = new Set<number>();
  let highest = facts.lastUid;

  const added = mappings.filter(([key, uid], index) => {
    const present = facts.uidOfKey[index] ?? uidByKey.get(key);
    if (present === uid) return false;
    if (present !== undefined) throw conflict(domain, index, 'its key has another UID');
    if (facts.keyOfUid[index] !== undefined || taken.has(uid))
      throw conflict(domain, index, 'its UID belongs to another key; a second name for a key is an alias');
    if (wasDrawn(uid, facts)) throw conflict(domain, index, 'its UID was drawn by work that was rolled back');
    uidByKey.set(key, uid);
    taken.add(uid);
    highest = Math.max(highest, uid);
    return true;
  });
  return { added, skip: highest > facts.lastUid ? [facts.lastUid + 1, highest] : undefined };
}

function wasDrawn(uid: number, { lastUid, skipped }: GeneratorState): boolean {
  return uid <= lastUid && !skipped.some(([first, last]) => first <= uid && uid <= last);
}

function conflict(domain: string, index: number, problem: string): RedError {
  return new RedError(
    'KEY_CONFLICT',
    `The mapping at index ${index} does not fit the key domain "${domain}": ${problem}. Nothing was imported. ` +
      'Correct it, or import into a new domain.',
    { details: { domain, index } },
  );
}
