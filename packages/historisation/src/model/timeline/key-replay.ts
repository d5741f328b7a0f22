import { groupBy } from '../batches.js';
import { type StatementApplier, statementOf, type TimelineRules } from './apply-statements.js';
import { EffectiveStatements } from './effective-statements.js';
import { impliedRowsReader, impliedStatement, nextFullRun, withAbsence } from './full-runs.js';
import { earliest, latest } from './intervals.js';
import {
  closedBy,
  competes,
  type FullRun,
  type IncomingStatement,
  type KeyHistory,
  type NewVersion,
  rankOf,
  rewound,
  type StatingRun,
  type StoredStatement,
  storedBy,
  type Version,
} from './key-history.js';
import { RevisedVersions } from './revised-versions.js';
import { byStart } from './timeline.js';
import { planWithdrawal, withdrawRun } from './withdraw-run.js';

/**
 * One key's history, rewound to just before a purged run. The later runs are then applied to it again, in their order.
 * Each run gets only the part of the history that can matter to it, so its cost does not grow with the number of runs.
 */
export class KeyReplay {
  readonly #purged: StatingRun;
  readonly #originalStatements: Map<number, StoredStatement[]>;
  readonly #originalRows: (run: FullRun) => readonly NewVersion[];
  readonly #versions: RevisedVersions;
  readonly #statementsByRun: Map<number, StoredStatement[]>;
  readonly #effective: EffectiveStatements;

  constructor(original: KeyHistory, purged: StatingRun, rules: TimelineRules) {
    const { versions, storedStatements } = rewound(original, purged.stamp);
    this.#purged = purged;
    this.#originalStatements = groupBy(original.storedStatements, ({ openedRun }) => openedRun);
    this.#originalRows = impliedRowsReader(original.versions, rules.ownValidity);
    this.#versions = new RevisedVersions(versions);
    this.#statementsByRun = groupBy(storedStatements, ({ openedRun }) => openedRun);
    this.#effective = new EffectiveStatements(storedStatements.filter(competes), rules);
  }

  get history(): KeyHistory {
    return { versions: this.#versions.all, storedStatements: [...this.#statementsByRun.values()].flat() };
  }

  /** `apply` must have been made for this run and these full runs. */
  load(run: StatingRun, apply: StatementApplier, fullRuns: readonly FullRun[], rules: TimelineRules): void {
    const incoming = this.#incomingOf(run, rules);
    if (incoming.length === 0) return;
    const revision = apply(this.#partFor(incoming, run, fullRuns, rules), incoming);
    this.#versions.revise(revision, run);
    if (revision.storedStatements.length === 0) return;
    const storedStatements = revision.storedStatements.map((each) => storedBy(each, run));
    this.#statementsByRun.set(run.id, storedStatements);
    for (const item of storedStatements.filter(competes)) this.#effective.add(item);
  }

  /** `fullRuns` must not include the reversed run. */
  reverse(reversed: StatingRun, by: StatingRun, fullRuns: readonly FullRun[], rules: TimelineRules): void {
    const own = this.#statementsByRun.get(reversed.id) ?? [];
    const withdrawal = planWithdrawal(this.#part([], own), reversed, fullRuns);
    for (const item of own.filter(competes)) this.#effective.remove(item);
    const closed = own.map((item) => closedBy(item, by));
    if (closed.length > 0) this.#statementsByRun.set(reversed.id, closed);
    if (!withdrawal) return;

    const { window, implied } = withdrawal;
    const seen = implied.flatMap(({ date, stamp }) =>
      rules.ownValidity ? this.#versions.all : (this.#versions.lastOn(date, stamp) ?? []),
    );
    const versions = [...new Set([...this.#versions.believed.touching(window), ...seen])];
    const part = this.#part(versions, this.#effective.winnersIn(window));
    this.#versions.revise(withdrawRun(part, reversed, withdrawal, rules), by);
  }

  /** What the run stated originally. */
  #incomingOf(run: StatingRun, rules: TimelineRules): IncomingStatement[] {
    const stored = this.#originalStatements.get(run.id);
    if (stored || !run.scope) return stored?.sort(byStart) ?? [];
    const rows = this.#originalRows(run as FullRun).map((version) => {
      // This run confirmed only the tracked values of the purged run's row. The others go with the purged run.
      const row = version.statedRun === this.#purged.id ? rules.trackedOnly(version.row) : version.row;
      return impliedStatement({ ...version, row }, run);
    });
    return withAbsence(rows, run as FullRun);
  }

  /** The versions where the incoming statements can win, and the stored statements that they compete with. */
  #partFor(
    incoming: readonly IncomingStatement[],
    run: StatingRun,
    fullRuns: readonly FullRun[],
    rules: TimelineRules,
  ): KeyHistory {
    const competitions = incoming.map((each) => {
      const statement = statementOf(each, rankOf(run), null, rules);
      const { rivals, until } = this.#effective.rivalsOf(statement);
      const hiding = nextFullRun(fullRuns, this.#part([], []), statement)?.scope;
      const end = hiding && hiding.to >= each.to ? earliest([until, hiding.from]) : until;
      // With own validity, a full run is compared with all the versions, also where it loses.
      return { rivals, end: rules.ownValidity ? each.to : latest([each.from, end]) };
    });
    const window = {
      from: earliest(incoming.map(({ from }) => from)),
      to: latest(competitions.map(({ end }) => end)),
    };
    const rivals = new Set(competitions.flatMap((competition) => competition.rivals));
    return this.#part(this.#versions.believed.touching(window), [...rivals]);
  }

  #part(versions: readonly Version[], storedStatements: readonly StoredStatement[]): KeyHistory {
    return { versions, storedStatements, statementsByRun: this.#statementsByRun };
  }
}
