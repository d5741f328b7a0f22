export const exitCodes = {
  done: 0,
  failed: 1,
  usage: 2,
  attention: 3,
  unavailable: 4,
  bug: 70,
  cancelled: 130,
} as const;

export type ExitCode = (typeof exitCodes)[keyof typeof exitCodes];

export const exitCodeMeanings: Readonly<Record<ExitCode, string>> = {
  0: 'Done',
  1: 'The work failed, or was refused or declined',
  2: 'A mistake in the command line or the configuration, or a name that does not exist',
  3: 'The data needs attention: a delivery is held, or a check found something',
  4: 'The database cannot be reached, or is in use',
  70: 'A fault in RED',
  130: 'Cancelled by a signal',
};
