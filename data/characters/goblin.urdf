<?xml version="1.0"?>
<!-- 1.2 m and 28 kg, with short legs, long arms and no neck joint. Y is up and +X is forward. -->
<robot name="goblin">
  <link name="pelvis">
    <inertial><origin xyz="0 0.06 0"/><mass value="5"/></inertial>
    <collision><origin xyz="0 0.06 0"/><geometry><sphere radius="0.1"/></geometry></collision>
  </link>
  <link name="chest">
    <inertial><origin xyz="0 0.12 0"/><mass value="8"/></inertial>
    <collision><origin xyz="0 0.12 0"/><geometry><sphere radius="0.125"/></geometry></collision>
  </link>
  <joint name="chest" type="spherical">
    <parent link="pelvis"/><child link="chest"/><origin xyz="0 0.17 0"/>
  </joint>
  <link name="head">
    <inertial><origin xyz="0.02 0.12 0"/><mass value="3"/></inertial>
    <collision><origin xyz="0.02 0.12 0"/><geometry><sphere radius="0.125"/></geometry></collision>
  </link>
  <joint name="head" type="fixed">
    <parent link="chest"/><child link="head"/><origin xyz="0.02 0.25 0"/>
  </joint>
  <link name="right_thigh">
    <inertial><origin xyz="0 -0.13 0"/><mass value="2"/></inertial>
    <collision><origin xyz="0 -0.13 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.05" length="0.15"/></geometry></collision>
  </link>
  <joint name="right_thigh" type="spherical">
    <parent link="pelvis"/><child link="right_thigh"/><origin xyz="0 0 0.085"/>
  </joint>
  <link name="right_shin">
    <inertial><origin xyz="0 -0.12 0"/><mass value="1.5"/></inertial>
    <collision><origin xyz="0 -0.12 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.042" length="0.15"/></geometry></collision>
  </link>
  <joint name="right_shin" type="revolute">
    <parent link="right_thigh"/><child link="right_shin"/><origin xyz="0 -0.26 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8" upper="0"/>
  </joint>
  <link name="right_foot">
    <inertial><origin xyz="0.04 -0.025 0"/><mass value="0.7"/></inertial>
    <collision><origin xyz="0.04 -0.025 0"/><geometry><box size="0.17 0.05 0.08"/></geometry></collision>
  </link>
  <joint name="right_foot" type="spherical">
    <parent link="right_shin"/><child link="right_foot"/><origin xyz="0 -0.25 0"/>
  </joint>
  <link name="right_arm">
    <inertial><origin xyz="0 -0.14 0"/><mass value="0.9"/></inertial>
    <collision><origin xyz="0 -0.14 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.035" length="0.18"/></geometry></collision>
  </link>
  <joint name="right_arm" type="spherical">
    <parent link="chest"/><child link="right_arm"/><origin xyz="0 0.2 0.2"/>
  </joint>
  <link name="right_forearm">
    <inertial><origin xyz="0 -0.15 0"/><mass value="0.9"/></inertial>
    <collision><origin xyz="0 -0.15 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.035" length="0.23"/></geometry></collision>
  </link>
  <joint name="right_forearm" type="revolute">
    <parent link="right_arm"/><child link="right_forearm"/><origin xyz="0 -0.28 0"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="2.8"/>
  </joint>
  <link name="left_thigh">
    <inertial><origin xyz="0 -0.13 0"/><mass value="2"/></inertial>
    <collision><origin xyz="0 -0.13 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.05" length="0.15"/></geometry></collision>
  </link>
  <joint name="left_thigh" type="spherical">
    <parent link="pelvis"/><child link="left_thigh"/><origin xyz="0 0 -0.085"/>
  </joint>
  <link name="left_shin">
    <inertial><origin xyz="0 -0.12 0"/><mass value="1.5"/></inertial>
    <collision><origin xyz="0 -0.12 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.042" length="0.15"/></geometry></collision>
  </link>
  <joint name="left_shin" type="revolute">
    <parent link="left_thigh"/><child link="left_shin"/><origin xyz="0 -0.26 0"/>
    <axis xyz="0 0 1"/><limit lower="-2.8" upper="0"/>
  </joint>
  <link name="left_foot">
    <inertial><origin xyz="0.04 -0.025 0"/><mass value="0.7"/></inertial>
    <collision><origin xyz="0.04 -0.025 0"/><geometry><box size="0.17 0.05 0.08"/></geometry></collision>
  </link>
  <joint name="left_foot" type="spherical">
    <parent link="left_shin"/><child link="left_foot"/><origin xyz="0 -0.25 0"/>
  </joint>
  <link name="left_arm">
    <inertial><origin xyz="0 -0.14 0"/><mass value="0.9"/></inertial>
    <collision><origin xyz="0 -0.14 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.035" length="0.18"/></geometry></collision>
  </link>
  <joint name="left_arm" type="spherical">
    <parent link="chest"/><child link="left_arm"/><origin xyz="0 0.2 -0.2"/>
  </joint>
  <link name="left_forearm">
    <inertial><origin xyz="0 -0.15 0"/><mass value="0.9"/></inertial>
    <collision><origin xyz="0 -0.15 0" rpy="1.5708 0 0"/><geometry><capsule radius="0.035" length="0.23"/></geometry></collision>
  </link>
  <joint name="left_forearm" type="revolute">
    <parent link="left_arm"/><child link="left_forearm"/><origin xyz="0 -0.28 0"/>
    <axis xyz="0 0 1"/><limit lower="0" upper="2.8"/>
  </joint>
</robot>
