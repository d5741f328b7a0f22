export type { MirrorLoad, MirrorProgress } from './follow/mirror-run.js';
export { mirror } from './mirror.js';
export { type MirrorDefinitions, mirrorDefinitions } from './mirror-definitions.js';
export type { MirrorOptions } from './mirror-options.js';
export { type MirrorStatusOptions, mirrorStatus } from './mirror-status.js';
export type { LeftOutTable, MirrorStatus } from './model/judge-health.js';
export type { MirrorName, MirrorSettings } from './model/mirror-settings.js';
export { type RemovedMirror, removeMirror } from './remove-mirror.js';
