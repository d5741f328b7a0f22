// For RED's other packages, which are released together with this one. It can change in any release.

export { runMirror } from '../mirror.js';
export { settingsShape } from '../mirror-options.js';
export { sizes } from '../model/sizes.js';
export { mirrorFormat } from '../store/mirror-format.js';
export { releaseSlots } from '../store/mirror-store.js';
