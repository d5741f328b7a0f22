import { groupBy } from '../batches.js';
import { type ClaimApplier, statementOf, type TimelineRules } from './apply-claims.js';
import { impliedRowsReader, nextFullRun, withAbsence } from './full-runs.js';
import { earliest, latest } from './intervals.js';
import {
  type Claim,
  closedBy,
  type Evidence,
  type FullRun,
  isBelieved,
  type KeyHistory,
  type NewVersion,
  openedBy,
  rankOf,
  rewound,
  type StatingRun,
  type Version,
} from './key-history.js';
import { RevisedVersions } from './revised-versions.js';
import { StandingEvidence } from './standing-evidence.js';
import { byStart } from './timeline.js';
import { planWithdrawal, withdrawRun } from './withdraw-run.js';

const isStatement = ({ kind }: Claim): boolean => kind !== 'silent';

/**
 * One key's history, rewound to just before a purged run, on which the later runs are done again in their order. Each
 * gets only the part of the history that can matter to it, so that its cost does not grow with the number of runs.
 */
export class KeyReplay {
  readonly #purged: StatingRun;
  readonly #originalEvidence: Map<number, Evidence[]>;
  readonly #originalRows: (run: FullRun) => readonly NewVersion[];
  readonly #versions: RevisedVersions;
  readonly #evidenceByRun: Map<number, Evidence[]>;
  readonly #standing: StandingEvidence;

  constructor(original: KeyHistory, purged: StatingRun, rules: TimelineRules) {
    const { versions, evidence } = rewound(original, purged.stamp);
    this.#purged = purged;
    this.#originalEvidence = groupBy(original.evidence, ({ openedRun }) => openedRun);
    this.#originalRows = impliedRowsReader(original.versions, rules.ownValidity);
    this.#versions = new RevisedVersions(versions);
    this.#evidenceByRun = groupBy(evidence, ({ openedRun }) => openedRun);
    this.#standing = new StandingEvidence(evidence.filter(isBelieved).filter(isStatement), rules);
  }

  get history(): KeyHistory {
    return { versions: this.#versions.all, evidence: [...this.#evidenceByRun.values()].flat() };
  }

  /** `apply` is the run's own, under the same full runs. */
  load(run: StatingRun, apply: ClaimApplier, fullRuns: readonly FullRun[], rules: TimelineRules): void {
    const claims = this.#claimsOf(run, rules);
    if (claims.length === 0) return;
    const revision = apply(this.#partFor(claims, run, fullRuns, rules), claims);
    this.#versions.revise(revision, run);
    if (revision.evidence.length === 0) return;
    const evidence = revision.evidence.map((claim) => ({ ...claim, ...openedBy(run), arrival: run.arrival }));
    this.#evidenceByRun.set(run.id, evidence);
    for (const item of evidence.filter(isStatement)) this.#standing.add(item);
  }

  /** `fullRuns` are those that stand without the reversed run. */
  reverse(reversed: StatingRun, by: StatingRun, fullRuns: readonly FullRun[], rules: TimelineRules): void {
    const own = this.#evidenceByRun.get(reversed.id) ?? [];
    const withdrawal = planWithdrawal(this.#part([], own), reversed, fullRuns);
    for (const item of own.filter(isStatement)) this.#standing.remove(item);
    if (own.length > 0)
      this.#evidenceByRun.set(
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
  #claimsOf(run: StatingRun, rules: TimelineRules): Claim[] {
    const stored = this.#originalEvidence.get(run.id);
    if (stored || !run.scope) return stored?.sort(byStart) ?? [];
    const rows = this.#originalRows(run as FullRun).map(
      ({ from, to, row, statedRun, statedLine }): Claim => ({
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
    claims: readonly Claim[],
    run: StatingRun,
    fullRuns: readonly FullRun[],
    rules: TimelineRules,
  ): KeyHistory {
    const contests = claims.map((claim) => {
      const statement = statementOf(claim, rankOf(run), null, rules);
      const { rivals, until } = this.#standing.rivalsOf(statement);
      const hiding = nextFullRun(fullRuns, this.#part([], []), statement)?.scope;
      const end = hiding && hiding.to >= claim.to ? earliest([until, hiding.from]) : until;
      // A full delivery with validity is compared with all that history shows, also where it loses.
      return { rivals, end: rules.ownValidity ? claim.to : latest([claim.from, end]) };
    });
    const window = {
      from: earliest(claims.map(({ from }) => from)),
      to: latest(contests.map(({ end }) => end)),
    };
    const rivals = new Set(contests.flatMap((contest) => contest.rivals));
    return this.#part(this.#versions.believed.touching(window), [...rivals]);
  }

  #part(versions: readonly Version[], evidence: readonly Evidence[]): KeyHistory {
    return { versions, evidence, evidenceByRun: this.#evidenceByRun };
  }
}
