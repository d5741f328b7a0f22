// For RED's other packages, which are released together with this one. It can change in any release.

export { gdprFormat } from '../format/gdpr-format.js';
export { forgetLinks } from '../settings/forget-links.js';
export { trackedSubjectKey } from '../subjects/tracked-subjects.js';
