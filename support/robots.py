"""Small robots for the tests, and plain MuJoCo as an oracle that knows nothing of our code."""

import re
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

TO_Y_UP = Rotation.from_euler("x", -90, degrees=True)


def _side(name, sign):
    """With a turned hip, two joints on one link, joints off their links' origins, and a `ref`."""
    leg = f"""
    <body name="{name}_hip" pos="0 {0.1 * sign} -0.08" euler="0 {10 * sign} 0">
      <inertial pos="0 0 0" mass="0.8" diaginertia="0.002 0.0015 0.001" euler="20 30 0"/>
      <joint name="{name}_hip_yaw" axis="0 0 1" range="-60 60"/>
      <joint name="{name}_hip_roll" axis="1 0 0" range="-40 40" pos="0 0 -0.02"/>
      <body name="{name}_thigh" pos="0 0 -0.04" euler="0 {-10 * sign} 0">
        <joint name="{name}_hip_pitch" axis="0 1 0" range="-120 60"/>
        <geom type="capsule" size="0.045" fromto="0 0 -0.05 0 0 -0.26"/>
        <body name="{name}_shin" pos="0 0 -0.32">
          <joint name="{name}_knee" axis="0 -1 0" range="-150 2" pos="0 0 0.01" damping="0.3"/>
          <geom type="capsule" size="0.04" fromto="0 0 -0.02 0 0 -0.24"/>
          <body name="{name}_foot" pos="0 0 -0.31">
            <joint name="{name}_ankle_pitch" axis="0 1 0" range="-50 40"/>
            <joint name="{name}_ankle_roll" axis="1 0 0" range="-20 20"/>
            <geom type="box" size="0.1 0.04 0.015" pos="0.03 0 -0.035"/>
          </body>
        </body>
      </body>
    </body>"""
    arm = f"""
    <body name="{name}_arm" pos="0 {0.17 * sign} 0.3">
      <joint name="{name}_shoulder_pitch" axis="0 1 0" range="-170 90"/>
      <joint name="{name}_shoulder_roll" axis="{sign} 0 0" range="-20 150" ref="5"/>
      <joint name="{name}_shoulder_yaw" axis="0 0 1" range="-100 100"/>
      <geom type="capsule" size="0.03" fromto="0 0 -0.03 0 0 -0.19"/>
      <body name="{name}_forearm" pos="0 0 -0.22">
        <joint name="{name}_elbow" axis="0 1 0" range="-60 90"/>
        <geom type="capsule" size="0.03" fromto="0.02 0 0 0.24 0 0"/>
      </body>
    </body>"""
    return leg, arm


def biped(extra=""):
    (left_leg, left_arm), (right_leg, right_arm) = _side("left", 1), _side("right", -1)
    return f"""<mujoco>
  <default><joint armature="0.02" actuatorfrcrange="-90 90"/><geom condim="1"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1" priority="1" condim="3" friction="0.81"/>
    <body name="pelvis" pos="0 0 0.8">
      <freejoint/><geom type="sphere" size="0.08"/>{left_leg}{right_leg}
      <body name="torso" pos="0 0 0.05">
        <joint name="waist" axis="0 1 0" range="-30 30" pos="0.01 0 0"/>
        <geom type="capsule" size="0.09" fromto="0 0 0.13 0 0 0.26"/>
        <body name="head" pos="0 0 0.44"><geom type="sphere" size="0.07"/></body>{left_arm}{right_arm}
      </body>
    </body>
  </worldbody>{extra}
</mujoco>"""


def _link(name, mass, center, shape):
    moments = " ".join(f'i{axes}="{mass * share}"' for axes, share in _INERTIA.items())
    return f"""<link name="{name}"><collision>{shape}</collision>
      <inertial><origin xyz="{center}" rpy="0.1 0 0"/>
      <mass value="{mass}"/><inertia {moments}/></inertial></link>"""


_INERTIA = {"xx": 0.004, "yy": 0.005, "zz": 0.003, "xy": 0.0003, "xz": 0, "yz": -0.0002}


def quadruped():
    """A URDF with the Go2's bone lengths and order of joints."""
    parts = [_link("trunk", 7, "0 0 0", '<geometry><box size="0.36 0.09 0.1"/></geometry>')]
    for leg, x, y in (("FL", 1, 1), ("FR", 1, -1), ("RL", -1, 1), ("RR", -1, -1)):
        parent = "trunk"
        for part, place, axis, low, high, ball in (
            ("hip", f"{0.19 * x} {0.05 * y} 0", "1 0 0", -1, 1, 0),
            ("thigh", f"0 {0.09 * y} 0", "0 1 0", -1, 3, -0.1),
            ("calf", "0 0 -0.213", "0 1 0", -2.7, -0.8, -0.213),
        ):
            name = f"{leg}_{part}"
            shape = f'<origin xyz="0 0 {ball}"/><geometry><sphere radius="0.022"/></geometry>'
            parts += [
                _link(name, 0.6, f"0 0 {ball / 2}", shape),
                f"""<joint name="{name}_joint" type="revolute"><origin xyz="{place}"/><axis xyz="{axis}"/>
                <parent link="{parent}"/><child link="{name}"/>
                <limit lower="{low}" upper="{high}" effort="40" velocity="30"/></joint>""",
            ]
            parent = name
    return f'<robot name="dog">{"".join(parts)}</robot>'


def turned(text, degrees):
    """The same robot in the same place, with its root link's frame turned by these Euler angles."""
    turn = Rotation.from_euler("xyz", degrees, degrees=True)
    there, back = (" ".join(map(str, one.as_quat(scalar_first=True))) for one in (turn, turn.inv()))
    text = text.replace('pos="0 0 0.8">', f'pos="0 0 0.8" quat="{there}">')
    text = text.replace("<freejoint/>", f'<freejoint/><frame quat="{back}">')
    return text.replace("</body>\n  </worldbody>", "</frame></body></worldbody>")


def with_toes(actuator='<position joint="{}" kp="80" kv="3"/>', extra=""):
    """The biped with an actuator on each of its joints, and with toes that have only springs."""
    names = re.findall('<joint name="(\\w+)"', biped())
    text = biped(f"<actuator>{''.join(map(actuator.format, names))}</actuator>{extra}")
    for side in ("left", "right"):
        ankle = f'<joint name="{side}_ankle_roll" axis="1 0 0" range="-20 20"/>'
        toe = f"""<body name="{side}_toe" pos="0.14 0 -0.03">
          <joint name="{side}_toe" axis="0 1 0" stiffness="20" springref="-3" damping="0.1"/>
          <geom type="box" size="0.02 0.04 0.015" pos="0.02 0 0"/></body>"""
        text = text.replace(ankle, ankle + toe)
    return text


def joint(character, name):
    index = [link.joint_name for link in character.robot.links].index(name)
    return character.bodies[index], character.robot.links[index]


def written(name, text):
    (path := Path(name).absolute()).write_text(text)
    return path


def with_servos(spec, names, stiffness, damping):
    """Compiled as `implicitfast` at 200 Hz."""
    for name, kp, kd in zip(names, stiffness, damping, strict=True):
        servo = spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=kp, kv=kd)
        servo.forcelimited, servo.forcerange = True, spec.joint(name).actfrcrange
    spec.option.timestep, spec.option.integrator = 0.005, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    return spec.compile()


def placed(model, pose, velocity=None):
    """MuJoCo's data for a state in our layout."""
    data = mujoco.MjData(model)
    turn = Rotation.from_quat(pose[3:7], scalar_first=True)
    data.qpos = np.r_[
        TO_Y_UP.inv().apply(pose[:3]), (TO_Y_UP.inv() * turn).as_quat(scalar_first=True), pose[7:]
    ]
    if velocity is not None:
        linear, angular = TO_Y_UP.inv().apply(velocity[:3]), turn.inv().apply(velocity[3:6])
        data.qvel = np.r_[linear, angular, velocity[6:]]
    mujoco.mj_forward(model, data)
    return data


def random_poses(character, count, random, height=3.0):
    """Near the zero pose, so that no limbs meet."""
    low, high = np.array([character.bodies[own].limits for own in character.driven]).T
    angles = random.uniform(-0.1, 0.1, (count, len(low))).clip(low + 0.1, high - 0.1)
    turns = Rotation.from_quat(random.normal(size=(count, 4))).as_quat()
    return np.c_[np.tile([0.3, height, -0.2], (count, 1)), turns, angles]
