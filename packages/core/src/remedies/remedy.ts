/** The options, of a call or of a file's reader, that a message can advise. */
export type AdvisedOption =
  | 'allowChanges'
  | 'binary'
  | 'cascade'
  | 'columns'
  | 'comment'
  | 'compareAll'
  | 'dateColumn'
  | 'dateFormat'
  | 'decimalMark'
  | 'delimiter'
  | 'domain'
  | 'encoding'
  | 'entry'
  | 'escape'
  | 'footerRows'
  | 'force'
  | 'gzip'
  | 'header'
  | 'headerRows'
  | 'ifLoaded'
  | 'inputFormat'
  | 'key'
  | 'maxDecompressedBytes'
  | 'mode'
  | 'partial'
  | 'path'
  | 'positions'
  | 'prefix'
  | 'purge'
  | 'reveal'
  | 'notesAndTotals'
  | 'quote'
  | 'repeatedNames'
  | 'sequenceColumn'
  | 'sheet'
  | 'shortRows'
  | 'skipLines'
  | 'spaceSeparated'
  | 'unknownColumns'
  | 'widths'
  | 'widthUnit';

/** Settings that are written in the definition of a table or a source. */
export type AdvisedSetting =
  | 'acceptRowSecurity'
  | 'afterParents'
  | 'automaticChanges'
  | 'codes'
  | 'cursor.name'
  | 'dateOf'
  | 'distributed'
  | 'exposeAs'
  | 'fields'
  | 'hold'
  | 'maxPageBytes'
  | 'maxPages'
  | 'maxRetryDelayMs'
  | 'optionalFields'
  | 'otherOrigins'
  | 'paging'
  | 'renamedFrom'
  | 'retired'
  | 'revision'
  | 'rowsBy'
  | 'sensitive'
  | 'subject'
  | 'tables'
  | 'total'
  | 'tracked'
  | 'where';

/** The functions that a message can advise calling. */
export type AdvisedCall =
  | 'apply'
  | 'applyMarts'
  | 'applyTable'
  | 'codeCategory'
  | 'copyWarehouse'
  | 'defineReversal'
  | 'defineSubject'
  | 'defineTableGroup'
  | 'dropMart'
  | 'dropTable'
  | 'findRuns'
  | 'liftErasure'
  | 'linkTable'
  | 'retypeColumns'
  | 'rewriteTables'
  | 'rowHistory'
  | 'trackTable'
  | 'untrackTable'
  | 'useErasureSecret';

type Value = string | number | boolean;

interface Phrased {
  /** The words that stand for the remedy in its message, if they are not the usual ones for its kind. */
  readonly phrase?: string;
}

/** A step that a message advises. It is data, so that each interface can word it in its own terms. */
export type Remedy =
  /** Without a `value`, the user has to choose one. */
  | ({ readonly kind: 'option'; readonly name: AdvisedOption; readonly value?: Value } & Phrased)
  | ({ readonly kind: 'setting'; readonly name: AdvisedSetting; readonly value?: Value } & Phrased)
  | ({ readonly kind: 'call'; readonly name: AdvisedCall } & Phrased)
  /** Turn on or off an option that only this function has. */
  | {
      readonly kind: 'callOption';
      readonly call: AdvisedCall;
      readonly name: string;
      readonly value: boolean;
    }
  /** Declare how the file writes its values. */
  | { readonly kind: 'valueFormat'; readonly name: 'dateFormat' | 'decimalMark' | 'nullMarker' }
  /** Declare how one column's values are written. */
  | { readonly kind: 'columnFormat'; readonly name: string }
  /** Add a setting to a proposed definition: to these columns or their `format`, or else to the table or its source. */
  | {
      readonly kind: 'declare';
      readonly columns: readonly string[];
      readonly name: string;
      readonly value: Value;
    }
  /** Give the option at this path a valid value. */
  | { readonly kind: 'fixOption'; readonly name: string; readonly problem: string }
  /** Give this option a valid date or time. */
  | { readonly kind: 'fixTime'; readonly name: string; readonly problem: string }
  | { readonly kind: 'removeOptions'; readonly names: readonly string[] }
  /** Name the file's format. */
  | { readonly kind: 'reader'; readonly format?: 'json' | 'jsonLines' }
  | { readonly kind: 'listRejects'; readonly run: number }
  /** Inspect a held run, and load its delivery as it is. */
  | { readonly kind: 'release'; readonly run: number }
  /** Read at a technical time whose answer cannot change. */
  | { readonly kind: 'settledTime' }
  /** Give a correction every column. */
  | { readonly kind: 'wholeRow' }
  /** Make the name of a source's column known to the table. */
  | { readonly kind: 'sourceName' }
  | { readonly kind: 'optionalColumn' }
  /** Keep a folder's file out of a backfill. */
  | { readonly kind: 'excludeFile' }
  /** Give the date of a folder's file by hand. */
  | { readonly kind: 'dateFile' }
  /** Tell files of one day apart by the times in their names. */
  | { readonly kind: 'timeInNames' }
  /** Give a replay the transform of its run. */
  | { readonly kind: 'sameTransform' }
  /** Remove the dead tuples that an erasure has left. */
  | { readonly kind: 'rewriteFiles' }
  | { readonly kind: 'validUrl' }
  | { readonly kind: 'findFolder' };

/** Short ways to write the commonest remedies. */
export const remedy = {
  option: (name: AdvisedOption, value?: Value): Remedy => withValue({ kind: 'option', name }, value),
  setting: (name: AdvisedSetting, value?: Value): Remedy => withValue({ kind: 'setting', name }, value),
  call: (name: AdvisedCall): Remedy => ({ kind: 'call', name }),
  callOption: (call: AdvisedCall, name: string, value: boolean): Remedy => ({
    kind: 'callOption',
    call,
    name,
    value,
  }),
  /** @example remedy.phrased('cursor.name', remedy.setting('cursor.name')) */
  phrased: (phrase: string, usual: Remedy): Remedy => ({ ...usual, phrase }) as Remedy,
};

function withValue(plain: Remedy, value: Value | undefined): Remedy {
  return value === undefined ? plain : ({ ...plain, value } as Remedy);
}
