<!-- A made-up robot of 15 kg, with two legs of six joints and no arms. See docs/your_robot.md.
     Z is up and X is forward. Angles are in degrees. -->
<mujoco model="biped">
  <default>
    <!-- The armature is the inertia of a motor's rotor, as the joint feels it. The gains follow from it. -->
    <joint armature="0.01" damping="0.05"/>
    <geom type="capsule"/>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="trunk" pos="0 0 0.68">
      <freejoint/>
      <geom type="box" size="0.08 0.11 0.13" pos="0 0 0.1" mass="7"/>
      <body name="left_hip" pos="0 0.08 -0.08">
        <joint name="left_hip_yaw" axis="0 0 1" range="-45 45"/>
        <geom type="sphere" size="0.04" mass="0.6"/>
        <body name="left_hip_roll">
          <joint name="left_hip_roll" axis="1 0 0" range="-35 35"/>
          <inertial pos="0 0 0" mass="0.6" diaginertia="0.0005 0.0005 0.0005"/>
          <body name="left_thigh">
            <joint name="left_hip_pitch" axis="0 1 0" range="-110 50"/>
            <geom size="0.035" fromto="0 0 -0.09 0 0 -0.26" mass="1.4"/>
            <body name="left_shin" pos="0 0 -0.28">
              <joint name="left_knee" axis="0 1 0" range="0 140" armature="0.015"/>
              <geom size="0.028" fromto="0 0 -0.02 0 0 -0.23" mass="0.9"/>
              <body name="left_ankle" pos="0 0 -0.28">
                <joint name="left_ankle_pitch" axis="0 1 0" range="-55 45" armature="0.006"/>
                <inertial pos="0 0 0" mass="0.1" diaginertia="0.0001 0.0001 0.0001"/>
                <body name="left_foot">
                  <joint name="left_ankle_roll" axis="1 0 0" range="-25 25" armature="0.006"/>
                  <geom type="box" size="0.09 0.04 0.012" pos="0.025 0 -0.028" mass="0.35"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="right_hip" pos="0 -0.08 -0.08">
        <joint name="right_hip_yaw" axis="0 0 1" range="-45 45"/>
        <geom type="sphere" size="0.04" mass="0.6"/>
        <body name="right_hip_roll">
          <joint name="right_hip_roll" axis="1 0 0" range="-35 35"/>
          <inertial pos="0 0 0" mass="0.6" diaginertia="0.0005 0.0005 0.0005"/>
          <body name="right_thigh">
            <joint name="right_hip_pitch" axis="0 1 0" range="-110 50"/>
            <geom size="0.035" fromto="0 0 -0.09 0 0 -0.26" mass="1.4"/>
            <body name="right_shin" pos="0 0 -0.28">
              <joint name="right_knee" axis="0 1 0" range="0 140" armature="0.015"/>
              <geom size="0.028" fromto="0 0 -0.02 0 0 -0.23" mass="0.9"/>
              <body name="right_ankle" pos="0 0 -0.28">
                <joint name="right_ankle_pitch" axis="0 1 0" range="-55 45" armature="0.006"/>
                <inertial pos="0 0 0" mass="0.1" diaginertia="0.0001 0.0001 0.0001"/>
                <body name="right_foot">
                  <joint name="right_ankle_roll" axis="1 0 0" range="-25 25" armature="0.006"/>
                  <geom type="box" size="0.09 0.04 0.012" pos="0.025 0 -0.028" mass="0.35"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>

  <!-- The most torque that each motor gives, in N m. -->
  <actuator>
    <motor joint="left_hip_yaw" ctrlrange="-40 40"/>
    <motor joint="left_hip_roll" ctrlrange="-60 60"/>
    <motor joint="left_hip_pitch" ctrlrange="-60 60"/>
    <motor joint="left_knee" ctrlrange="-80 80"/>
    <motor joint="left_ankle_pitch" ctrlrange="-35 35"/>
    <motor joint="left_ankle_roll" ctrlrange="-35 35"/>
    <motor joint="right_hip_yaw" ctrlrange="-40 40"/>
    <motor joint="right_hip_roll" ctrlrange="-60 60"/>
    <motor joint="right_hip_pitch" ctrlrange="-60 60"/>
    <motor joint="right_knee" ctrlrange="-80 80"/>
    <motor joint="right_ankle_pitch" ctrlrange="-35 35"/>
    <motor joint="right_ankle_roll" ctrlrange="-35 35"/>
  </actuator>
</mujoco>
