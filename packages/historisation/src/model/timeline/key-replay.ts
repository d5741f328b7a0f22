import { groupBy } from '../batches.js';
import { type StatementApplier, statementOf, type TimelineRules } from './apply-statements.js';
import { EffectiveStatements } from './effective-statements.js';
import { impliedRowsReader, nextFullRun, withAbsence } from './full-runs.js';
import { earliest, latest } from './intervals.js';
import {
  closedBy,
  type FullRun,
  type IncomingStatement,
  isBelieved,
  type KeyHistory,
  type NewVersion,
  openedBy,
  rankOf,
  rewound,
  type StatingRun,
  type StoredStatement,
  type Version,
} from './key-history.js';
import { RevisedVersions } from './revised-versions.js';
import { byStart } from './timeline.js';
import { planWithdrawal, withdrawRun } from './withdraw-run.js';

const isStatement = ({ kind }: IncomingStatement): boolean => kind !== 'silent';

/**
 * One key's history, rewound to just before a purged run, on which the later runs are done again in their order. Each
 * gets only the part of the history that can matter to it, so that its cost does not grow with the number of runs.
 */
export class KeyReplay {
  readonly #purged: StatingRun;
  readonly #originalStatements: Map<number, StoredStatement[]>;
  readonly #originalRows: (run: FullRun) => readonly NewVersion[];
  readonly #versions: RevisedVersions;
  readonly #statementsByRun: Map<number, StoredStatement[]>;
  readonly #standing: EffectiveStatements;

  constructor(original: KeyHistory, purged: StatingRun, rules: TimelineRules) {
    const { versions, storedStatements } = rewound(original, purged.stamp);
    this.#purged = purged;
    this.#originalStatements = groupBy(original.storedStatements, ({ openedRun }) => openedRun);
    this.#originalRows = impliedRowsReader(original.versions, rules.ownValidity);
    this.#versions = new RevisedVersions(versions);
    this.#statementsByRun = groupBy(storedStatements, ({ openedRun }) => openedRun);
    this.#standing = new EffectiveStatements(storedStatements.filter(isBelieved).filter(isStatement), rules);
  }

  get history(): KeyHistory {
    return { versions: this.#versions.all, storedStatements: [...this.#statementsByRun.values()].flat() };
  }

  /** `apply` is the run's own, under the same full runs. */
  load(run: StatingRun, apply: StatementApplier, fullRuns: readonly FullRun[], rules: TimelineRules): void {
    const incomingStatements = this.#incomingOf(run, rules);
    if (incomingStatements.length === 0) return;
    const revision = apply(this.#partFor(incomingStatements, run, fullRuns, rules), incomingStatements);
    this.#versions.revise(revision, run);
    if (revision.storedStatements.length === 0) return;
    const storedStatements = revision.storedStatements.map((incoming) => ({
      ...incoming,
      ...openedBy(run),
      arrival: run.arrival,
    }));
    this.#statementsByRun.set(run.id, storedStatements);
    for (const item of storedStatements.filter(isStatement)) this.#standing.add(item);
  }

  /** `fullRuns` are those that stand without the reversed run. */
  reverse(reversed: StatingRun, by: StatingRun, fullRuns: readonly FullRun[], rules: TimelineRules): void {
    const own = this.#statementsByRun.get(reversed.id) ?? [];
    const withdrawal = planWithdrawal(this.#part([], own), reversed, fullRuns);
    for (const item of own.filter(isStatement)) this.#standing.remove(item);
    if (own.length > 0)
      this.#statementsByRun.set(
        reversed.id,
        own.map((item) => closedBy(item, by)),
      );
    if (!withdrawal) return;

    const { window, implied } = withdrawal;
    const seen = implied.flatMap(({ date, stamp }) =>
      rules.ownValidity ? this.#versions.all : (this.#versions.lastOn(date, stamp) ?? []),
    );
    const versions = [...new Set([...this.#versions.believed.touching(window), ...seen])];
    const part = this.#part(versions, this.#standing.winnersIn(window));
    this.#versions.revise(withdrawRun(part, reversed, withdrawal, rules), by);
  }

  /** A row that a later run confirmed, but only the purged run delivered, loses its untracked values. */
  #incomingOf(run: StatingRun, rules: TimelineRules): IncomingStatement[] {
    const stored = this.#originalStatements.get(run.id);
    if (stored || !run.scope) return stored?.sort(byStart) ?? [];
    const rows = this.#originalRows(run as FullRun).map(
      ({ from, to, row, statedRun, statedLine }): IncomingStatement => ({
        kind: 'row',
        from,
        to,
        date: run.date,
        sequence: undefined,
        row: statedRun === this.#purged.id ? rules.trackedOnly(row) : row,
        line: statedRun === run.id ? statedLine : undefined,
      }),
    );
    return withAbsence(rows, run as FullRun);
  }

  /** The versions up to where the claims can win, and the statements that they are up against. */
  #partFor(
    incomingStatements: readonly IncomingStatement[],
    run: StatingRun,
    fullRuns: readonly FullRun[],
    rules: TimelineRules,
  ): KeyHistory {
    const contests = incomingStatements.map((incoming) => {
      const statement = statementOf(incoming, rankOf(run), null, rules);
      const { rivals, until } = this.#standing.rivalsOf(statement);
      const hiding = nextFullRun(fullRuns, this.#part([], []), statement)?.scope;
      const end = hiding && hiding.to >= incoming.to ? earliest([until, hiding.from]) : until;
      // A full delivery with validity is compared with all that history shows, also where it loses.
      return { rivals, end: rules.ownValidity ? incoming.to : latest([incoming.from, end]) };
    });
    const window = {
      from: earliest(incomingStatements.map(({ from }) => from)),
      to: latest(contests.map(({ end }) => end)),
    };
    const rivals = new Set(contests.flatMap((contest) => contest.rivals));
    return this.#part(this.#versions.believed.touching(window), [...rivals]);
  }

  #part(versions: readonly Version[], storedStatements: readonly StoredStatement[]): KeyHistory {
    return { versions, storedStatements, statementsByRun: this.#statementsByRun };
  }
}
