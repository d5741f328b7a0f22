import { randomUUID } from 'node:crypto';
import type { MemoryTransaction } from '@red/core';
import { millisecondsOfTimestamp, timestampOfMilliseconds, undoablePut } from '@red/core/internal';
import type { Fusion, Link } from '../../model/records/records.js';
import { closedBy, openedBy } from '../../model/timeline/key-history.js';
import { keysIn, rangesOf } from '../../model/timeline/touched-keys.js';
import type { Clock } from '../ports/clock.js';
import type { EditedKeys, FoundKey } from '../ports/edited-keys.js';
import type { FingerprintStore } from '../ports/fingerprint-store.js';
import type { FusionStore } from '../ports/fusion-store.js';
import type { LinkStore } from '../ports/link-store.js';
import type { RetentionStore } from '../ports/privacy-stores.js';
import type { Storage } from '../stores.js';
import { matchesKnownAt } from './filter-rows.js';
import { memoryCatalog } from './memory-catalog.js';
import { memoryChecks } from './memory-checks.js';
import { memoryControl } from './memory-control.js';
import { memoryHistory } from './memory-history.js';
import { memoryLedger } from './memory-ledger.js';
import { memoryRejects } from './memory-rejects.js';
import { memoryRestriction } from './memory-restriction.js';
import { memoryStaging } from './memory-staging.js';
import { clear, type MemoryTable, memoryState } from './memory-state.js';
import { numbersOf } from './numbers-of.js';

export function memoryStorage(tx: MemoryTransaction): Storage {
  return {
    catalog: memoryCatalog(tx),
    clock: memoryClock(tx),
    editedKeys: memoryEditedKeys(tx),
    ledger: memoryLedger(tx),
    restriction: memoryRestriction(tx),
    retention: memoryRetention(tx),
    pageSecret: async () => tx.db.slot('historisation/page-secret', randomUUID),
    table(table) {
      const state = memoryState(tx).tables.get(table.name) as MemoryTable;
      const history = memoryHistory(tx, state, table);
      return {
        history,
        checks: memoryChecks(history, table),
        control: memoryControl(tx, state, table.name),
        staging: memoryStaging(tx, state),
        rejects: memoryRejects(tx, state),
        fingerprints: memoryFingerprints(tx, state),
        links: memoryLinks(tx, state, table.name),
        fusions: memoryFusions(tx, state),
        relations: [],
        keepUp: async () => {},
      };
    },
  };
}

/** Stamps keep rising while the wall clock stands still, so it also works under a test's fake timers. */
function memoryClock(tx: MemoryTransaction): Clock {
  const state = memoryState(tx);
  const advance = (least: number): string => {
    state.lastTime = Math.max(Date.now(), least);
    return timestampOfMilliseconds(state.lastTime);
  };
  return {
    stamp: async (_tables, floor) =>
      advance(Math.max(state.lastTime, floor ? millisecondsOfTimestamp(floor) : 0) + 1),
    waitFor() {},
    async settled() {
      const now = advance(state.lastTime);
      return { now, settled: now };
    },
  };
}

/** Transactions run one at a time, so no key needs a lock. */
function memoryEditedKeys(tx: MemoryTransaction): EditedKeys {
  async function find(table: string, key: string | number): Promise<FoundKey> {
    const [bsk] = await numbersOf(tx, table, typeof key === 'number' ? [key] : key);
    return { bsk, isInLedger: bsk !== undefined && (await memoryLedger(tx).find(table, [bsk])).length > 0 };
  }
  return { find, lock: find };
}

function memoryFingerprints(tx: MemoryTransaction, { fingerprints }: MemoryTable): FingerprintStore {
  return {
    async read(domain, signature) {
      const stored = fingerprints.get(domain);
      return stored?.signature === signature ? stored : undefined;
    },
    write(domain, signature, kept, { run, seed, segments }) {
      const earlier = fingerprints.get(domain)?.segments.slice(0, kept) ?? [];
      undoablePut(tx, fingerprints, domain, { run, seed, signature, segments: [...earlier, ...segments] });
    },
    clear: () => clear(tx, fingerprints),
  };
}

function memoryLinks(tx: MemoryTransaction, { links }: MemoryTable, table: string): LinkStore {
  return {
    of: async (keys) => (await numbersOf(tx, table, keys)).flatMap((bsk) => links.get(bsk) ?? []),
    async referring(reference, parents) {
      const wanted = new Set(parents);
      const all = [...links.values()].flat();
      const found = all.filter((link) => link.reference === reference && wanted.has(link.parentBsk));
      return keysIn(rangesOf(found.map(({ bsk }) => bsk)));
    },
    add(added) {
      for (const link of added) undoablePut(tx, links, link.bsk, [...(links.get(link.bsk) ?? []), link]);
    },
    indexParents() {},
    removeEach(removed) {
      for (const { bsk, parentBsk, reference } of removed) {
        const isKept = (link: Link): boolean =>
          !!link.blank || link.parentBsk !== parentBsk || link.reference !== reference;
        undoablePut(tx, links, bsk, links.get(bsk)?.filter(isKept));
      }
    },
    remove(keys) {
      for (const bsk of keys) undoablePut(tx, links, bsk, undefined);
    },
  };
}

function memoryFusions(tx: MemoryTransaction, { fusions }: MemoryTable): FusionStore {
  const involves = ({ bsk, into }: Fusion, keys: readonly number[]): boolean =>
    keys.includes(bsk) || keys.includes(into);
  return {
    list: async (knownAt, keys) =>
      [...fusions.values()]
        .flat()
        .filter((fusion) => matchesKnownAt(fusion, knownAt) && (!keys || involves(fusion, keys))),
    add(run, added) {
      const opened = added.map((fusion) => ({ ...fusion, ...openedBy(run) }));
      undoablePut(tx, fusions, run.id, opened);
    },
    close(reversed, by) {
      const closed = fusions.get(reversed)?.map((fusion) => closedBy(fusion, by));
      undoablePut(tx, fusions, reversed, closed);
    },
    remove(filter) {
      if ('run' in filter) return undoablePut(tx, fusions, filter.run, undefined);
      for (const [run, ofRun] of fusions) {
        const kept = ofRun.filter((fusion) => !involves(fusion, filter.keys));
        undoablePut(tx, fusions, run, kept);
      }
    },
  };
}

function memoryRetention(tx: MemoryTransaction): RetentionStore {
  const { retentionRules, horizons } = memoryState(tx);
  return {
    rules: async () => [...retentionRules.values()],
    set: (rule) => undoablePut(tx, retentionRules, `${rule.scope}/${rule.name}`, rule),
    setHorizon: (table, horizon) => undoablePut(tx, horizons, table, horizon),
    // There is no DEL view in memory.
    setHeld() {},
  };
}
