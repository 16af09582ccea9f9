//! Tables and result folders of Driftline.
