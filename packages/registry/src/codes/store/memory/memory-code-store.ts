import { encodeFields, type MemoryTransaction } from '@red/core';
import { deepCopy, undoablePush, undoablePut } from '@red/core/internal';
import type { CodeChange } from '../../model/code-change.js';
import { type Context, contextKey, covers } from '../../model/context.js';
import type { SourceValue } from '../../model/match-code.js';
import type { CodeStore, UnmatchedValue } from '../code-store.js';

interface CodeState {
  /** A change's position is its index plus one. */
  readonly changes: CodeChange[];
  /** By category, one entry for each time that a value was recorded. */
  readonly unmatched: Map<string, readonly UnmatchedValue[]>;
}

const keyOf = ({ value, context }: SourceValue): string => encodeFields([value, contextKey(context)]);

export function memoryCodeStore(tx: MemoryTransaction): CodeStore {
  const state = tx.db.slot<CodeState>('registry/codes', () => ({ changes: [], unmatched: new Map() }));
  const recorded = (category: string): readonly UnmatchedValue[] => state.unmatched.get(category) ?? [];
  const keepOnly = (category: string, keep: (each: UnmatchedValue) => boolean): void =>
    undoablePut(tx, state.unmatched, category, recorded(category).filter(keep));

  return {
    changes: async (category, after) =>
      deepCopy(state.changes.slice(after).filter((change) => change.category === category)),

    areCommitted: async () => false,

    append: async (changes, user) => {
      const previous = Date.parse(state.changes.at(-1)?.at ?? '1970');
      const stamp = { at: new Date(Math.max(Date.now(), previous + 1)).toISOString(), ...(user && { user }) };
      for (const change of changes) {
        undoablePush(tx, state.changes, { position: state.changes.length + 1, ...stamp, ...change });
      }
    },

    changesWith: async () => deepCopy(state.changes),

    rewrite: async (changes) => {
      for (const change of changes) {
        const before = state.changes.splice(change.position - 1, 1, change);
        tx.onRollback(() => state.changes.splice(change.position - 1, 1, ...before));
      }
    },

    categoryNames: async () => [...new Set(state.changes.map(({ category }) => category))],

    record: async (category, context, lastRun, values) => {
      const at = new Date().toISOString();
      const seen = { context, lastRun, firstSeen: at, lastSeen: at };
      const added = [...values].map(([value, occurrences]) => ({ value, occurrences, ...seen }));
      undoablePut(tx, state.unmatched, category, recorded(category).concat(added));
    },

    unmatched: async (category, values) => {
      const wanted = values && new Set(values);
      const sums = new Map<string, UnmatchedValue>();
      for (const each of recorded(category)) {
        if (wanted && !wanted.has(each.value)) continue;
        const sum = sums.get(keyOf(each));
        const lastRun = Math.max(sum?.lastRun ?? 0, each.lastRun ?? 0);
        sums.set(keyOf(each), {
          value: each.value,
          context: { ...each.context },
          occurrences: (sum?.occurrences ?? 0) + each.occurrences,
          ...(lastRun > 0 && { lastRun }),
          firstSeen: sum?.firstSeen ?? each.firstSeen,
          lastSeen: each.lastSeen,
        });
      }
      return [...sums.values()];
    },

    forget: async (category, sourceValues) => {
      const keys = new Set(sourceValues.map(keyOf));
      keepOnly(category, (each) => !keys.has(keyOf(each)));
    },

    forgetCovered: async (category, sourceValues) => {
      const contexts = new Map<string, Context[]>(sourceValues.map(({ value }) => [value, []]));
      for (const { value, context } of sourceValues) contexts.get(value)?.push(context);
      keepOnly(
        category,
        (each) => !contexts.get(each.value)?.some((context) => covers(context, each.context)),
      );
    },

    forgetRuns: async (runs) => {
      const ids = new Set<number | undefined>(runs);
      for (const category of state.unmatched.keys()) keepOnly(category, (each) => !ids.has(each.lastRun));
    },
  };
}
