//! A misaligned sector shows in the residuals, and the right correction removes it.

use driftline_detector::{Detector, SectorAlignment, Shape};
use driftline_matching::HitResidual;
use driftline_runtime::testing;
use driftline_tpc::{Chain, Config, Input, Member, Point, Until};

use crate::bench::Job;
use crate::toy::{Particle, Toy, alice, pion};

const MOVED: SectorAlignment =
    SectorAlignment { sector: 0, shift: [0.05, 0.25, -0.2], rotation: [0.0, 1e-3, -2e-3] };

/// Whether a point is read out in the sector that has moved.
fn is_moved(x: f32, y: f32, z: f32) -> bool {
    z > 0.0 && (0.0..20.0).contains(&y.atan2(x).to_degrees())
}

/// The points as a chamber with that sector would give them. A rotation is undone by its transpose.
fn misplaced(detector: &Detector, particles: &[Particle]) -> Vec<Point> {
    let tpc = driftline_detector::Tpc { alignment: vec![MOVED], ..detector.tpc.clone() };
    let pose = tpc.sector_alignments()[0];
    let point = |hit: driftline_track::Measurement| {
        let pad = [hit.x - pose.shift[0], hit.y - pose.shift[1], tpc.drift_length - pose.shift[2]];
        let [x, y, z] =
            [0, 1, 2].map(|axis| (0..3).map(|row| pose.matrix[row][axis] * pad[row]).sum::<f32>());
        let [x, y, z] = if is_moved(hit.x, hit.y, hit.z) {
            [x, y, hit.z + z - tpc.drift_length]
        } else {
            [hit.x, hit.y, hit.z]
        };
        Point { x, y, z, charge: 0.0, event: 0 }
    };
    particles.iter().flat_map(|particle| &particle.tpc).map(|crossing| point(crossing.hit)).collect()
}

/// The mean pulls in u and z of the innermost points of that sector, times the root of their number.
fn significance(job: &Job, particles: &[Particle], points: &[Point]) -> [f32; 2] {
    let (device, mut job) = (&testing::devices()[0], job.clone());
    let mut starts = vec![0];
    particles.iter().for_each(|particle| starts.push(starts[starts.len() - 1] + particle.tpc.len() as u32));
    let members = (0..points.len() as u32).map(|cluster| Member { cluster, leg: 0 }).collect();
    let input = Input::points(device, &[points.to_vec()], None).unwrap().with_lists(starts, members, false);
    let chain = Chain::new(device, &job.detector, &Config::default()).unwrap();
    let (handover, stream) =
        (chain.run(&input, Until::Handover, &|_| {}).unwrap().handover.unwrap(), device.stream().unwrap());
    let batch = handover.batches(&stream).next().unwrap().unwrap();
    let (starts, hits) = (stream.read(&batch.starts).unwrap(), stream.read(&batch.measurements).unwrap());
    job.tpc = stream.read(&handover.tracks).unwrap();
    job.tpc_hits = starts.windows(2).map(|span| hits[span[0] as usize..span[1] as usize].to_vec()).collect();

    let inside = |residual: &&HitResidual| {
        let mut hits = particles[residual.track as usize].tpc.iter();
        residual.row < 4 && hits.all(|crossing| is_moved(crossing.hit.x, crossing.hit.y, crossing.hit.z))
    };
    let residuals = job.on(device).residuals;
    let chosen: Vec<_> =
        residuals.iter().filter(|residual| residual.detector == HitResidual::TPC).filter(inside).collect();
    assert!(chosen.len() > 500, "{}", chosen.len());
    let sum = |pull: fn(&HitResidual) -> f32| {
        chosen.iter().map(|r| pull(r)).sum::<f32>() / (chosen.len() as f32).sqrt()
    };
    [sum(|r| r.u / r.sigma_u), sum(|r| r.z / r.sigma_z)]
}

#[test]
fn the_right_correction_removes_a_sectors_residuals() {
    let mut detector = alice();
    (detector.tpc.shape, detector.tpc.point_resolution_y, detector.tpc.point_resolution_z) =
        (Shape::Cylindrical, 0.06, 0.08);
    let mut toy = Toy::new(detector.clone(), pion(&detector));
    toy.cone.0 = 0.4;
    let particles: Vec<_> = (0..20).flat_map(|_| toy.collision(0, None, 150)).collect();
    let (mut job, points) = (Job::new(&detector, &particles), misplaced(&detector, &particles));
    let [u, z] = significance(&job, &particles, &points);
    assert!(u < -5.0 && z > 5.0, "{u} {z}");
    job.detector.tpc.alignment = vec![MOVED];
    let [u, z] = significance(&job, &particles, &points);
    assert!(u.abs() < 3.0 && z.abs() < 3.0, "{u} {z}");
}
