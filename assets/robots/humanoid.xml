<mujoco model="lathe-humanoid">
  <default>
    <joint armature="0.2" damping="8" stiffness="10"/>
    <geom type="capsule"/>
    <motor ctrlrange="-1 1"/>
    <default class="waist"><joint stiffness="80"/></default>
    <default class="arm"><joint damping="3" stiffness="4"/></default>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="50 50 0.1"/>
    <body name="torso" pos="0 0 1.35">
      <freejoint name="root"/>
      <geom name="chest" fromto="0 -0.08 0.04 0 0.08 0.04" size="0.09"/>
      <geom name="ribs" fromto="0 -0.05 -0.1 0 0.05 -0.1" size="0.075"/>
      <geom name="head" type="sphere" pos="0.01 0 0.27" size="0.1"/>
      <body name="belly" pos="0 0 -0.2">
        <joint name="waist_yaw" class="waist" axis="0 0 1" range="-40 40"/>
        <joint name="waist_pitch" class="waist" axis="0 1 0" range="-50 25"/>
        <geom fromto="0 -0.05 -0.04 0 0.05 -0.04" size="0.07"/>
        <body name="pelvis" pos="0 0 -0.2">
          <joint name="waist_roll" class="waist" pos="0 0 0.1" axis="1 0 0" range="-25 25"/>
          <geom fromto="0 -0.06 0.02 0 0.06 0.02" size="0.09"/>
          <body name="left_thigh" pos="0 0.1 -0.06">
            <joint name="left_hip_roll" axis="1 0 0" range="-15 35"/>
            <joint name="left_hip_yaw" axis="0 0 1" range="-35 35"/>
            <joint name="left_hip_pitch" axis="0 -1 0" range="-35 100"/>
            <geom fromto="0 0 0 0 0 -0.42" size="0.065"/>
            <body name="left_shin" pos="0 0 -0.42">
              <joint name="left_knee" axis="0 1 0" range="0 140"/>
              <geom fromto="0 0 0 0 0 -0.38" size="0.05"/>
              <body name="left_foot" pos="0 0 -0.4">
                <joint name="left_ankle_pitch" axis="0 1 0" range="-35 45"/>
                <joint name="left_ankle_roll" axis="1 0 0" range="-25 25"/>
                <geom fromto="-0.06 0.03 -0.035 0.16 0.04 -0.035" size="0.035"/>
                <geom fromto="-0.06 -0.03 -0.035 0.16 -0.04 -0.035" size="0.035"/>
              </body>
            </body>
          </body>
          <body name="right_thigh" pos="0 -0.1 -0.06">
            <joint name="right_hip_roll" axis="-1 0 0" range="-15 35"/>
            <joint name="right_hip_yaw" axis="0 0 -1" range="-35 35"/>
            <joint name="right_hip_pitch" axis="0 -1 0" range="-35 100"/>
            <geom fromto="0 0 0 0 0 -0.42" size="0.065"/>
            <body name="right_shin" pos="0 0 -0.42">
              <joint name="right_knee" axis="0 1 0" range="0 140"/>
              <geom fromto="0 0 0 0 0 -0.38" size="0.05"/>
              <body name="right_foot" pos="0 0 -0.4">
                <joint name="right_ankle_pitch" axis="0 1 0" range="-35 45"/>
                <joint name="right_ankle_roll" axis="-1 0 0" range="-25 25"/>
                <geom fromto="-0.06 0.03 -0.035 0.16 0.04 -0.035" size="0.035"/>
                <geom fromto="-0.06 -0.03 -0.035 0.16 -0.04 -0.035" size="0.035"/>
              </body>
            </body>
          </body>
        </body>
      </body>
      <body name="left_upper_arm" pos="0 0.21 0.08" childclass="arm">
        <joint name="left_shoulder_pitch" axis="0 -1 0" range="-60 120"/>
        <joint name="left_shoulder_roll" axis="1 0 0" range="-5 80"/>
        <geom fromto="0 0 0 0 0 -0.28" size="0.045"/>
        <body name="left_forearm" pos="0 0 -0.28">
          <joint name="left_elbow" axis="0 -1 0" range="-60 70"/>
          <geom fromto="0 0 0 0.24 0 -0.14" size="0.04"/>
        </body>
      </body>
      <body name="right_upper_arm" pos="0 -0.21 0.08" childclass="arm">
        <joint name="right_shoulder_pitch" axis="0 -1 0" range="-60 120"/>
        <joint name="right_shoulder_roll" axis="-1 0 0" range="-5 80"/>
        <geom fromto="0 0 0 0 0 -0.28" size="0.045"/>
        <body name="right_forearm" pos="0 0 -0.28">
          <joint name="right_elbow" axis="0 -1 0" range="-60 70"/>
          <geom fromto="0 0 0 0.24 0 -0.14" size="0.04"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="waist_yaw" gear="100"/><motor joint="waist_pitch" gear="100"/><motor joint="waist_roll" gear="100"/>
    <motor joint="left_hip_roll" gear="100"/><motor joint="left_hip_yaw" gear="60"/><motor joint="left_hip_pitch" gear="160"/>
    <motor joint="left_knee" gear="160"/><motor joint="left_ankle_pitch" gear="100"/><motor joint="left_ankle_roll" gear="40"/>
    <motor joint="right_hip_roll" gear="100"/><motor joint="right_hip_yaw" gear="60"/><motor joint="right_hip_pitch" gear="160"/>
    <motor joint="right_knee" gear="160"/><motor joint="right_ankle_pitch" gear="100"/><motor joint="right_ankle_roll" gear="40"/>
    <motor joint="left_shoulder_pitch" gear="30"/><motor joint="left_shoulder_roll" gear="30"/><motor joint="left_elbow" gear="25"/>
    <motor joint="right_shoulder_pitch" gear="30"/><motor joint="right_shoulder_roll" gear="30"/><motor joint="right_elbow" gear="25"/>
  </actuator>
</mujoco>
